"""Direct least-squares ellipses (Fitzgibbon et al. 1999, in Halir and Flusser's stable form), many at once."""

import numba
import numpy as np

# The powers of x and y in the conic's six terms.
X_POWER, Y_POWER = np.array([2, 1, 0, 1, 0, 0]), np.array([0, 1, 2, 0, 1, 0])


@numba.njit(cache=True, nogil=True)
def _power_sums(points: np.ndarray, starts: np.ndarray, origins: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(origins), 5, 5))
    for i in range(len(origins)):
        for at in range(starts[i], starts[i + 1]):
            x, y, x_term = points[at, 0] - origins[i, 0], points[at, 1] - origins[i, 1], 1.0
            for p in range(5):
                term = x_term
                for q in range(5 - p):
                    sums[i, p, q] += term
                    term *= y
                x_term *= x
    return sums


def fit_ellipses(points: np.ndarray, starts: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """Rows of centre x, centre y, minor axis and major axis; NaN where the points fix no ellipse.

    `origins` is a point near the middle of each set, about which the sums keep their precision.
    """
    scatter = _power_sums(points, starts, origins)[:, X_POWER[:, None] + X_POWER, Y_POWER[:, None] + Y_POWER]
    usable = (np.diff(starts) >= 5) & (np.linalg.det(scatter[:, 3:, 3:]) > 1e-6)
    scatter[~usable] = np.eye(6)
    linear = -np.linalg.solve(scatter[:, 3:, 3:], scatter[:, 3:, :3])
    reduced = scatter[:, :3, :3] + scatter[:, :3, 3:] @ linear
    vectors = np.linalg.eig(reduced[:, ::-1] * np.array([0.5, -1, 0.5])[:, None])[1].real
    is_ellipse = 4 * vectors[:, 0] * vectors[:, 2] - vectors[:, 1] ** 2
    quadratic = np.take_along_axis(vectors, is_ellipse.argmax(axis=1)[:, None, None], axis=2)
    quadratic *= np.sign(quadratic[:, :1])
    (a, b, c), (d, e, f) = quadratic[..., 0].T, (linear @ quadratic)[..., 0].T
    with np.errstate(all="ignore"):
        determinant = 4 * a * c - b * b
        x, y = (b * e - 2 * c * d) / determinant, (b * d - 2 * a * e) / determinant
        level, spread = -(f + (d * x + e * y) / 2), np.hypot(a - c, b)
        axes = [2 * np.sqrt(2 * level / (a + c + sign * spread)) for sign in (1, -1)]
    fitted = np.column_stack([x + origins[:, 0], y + origins[:, 1], *axes])
    fitted[~(usable & (determinant > 1e-6) & np.isfinite(fitted).all(axis=1))] = np.nan
    return fitted
