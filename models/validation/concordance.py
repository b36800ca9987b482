"""Weighted concordance, of which Harrell's C, Uno's C and every kind of AUC are cases."""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True)
def _pairs(rank: np.ndarray, ends: np.ndarray, case: np.ndarray, control: np.ndarray) -> np.ndarray:
    """For each row of weights: the concordant and all comparable pairs. Patients come latest first, in tied runs."""
    out, size = np.zeros((len(case), 2)), rank.max() + 2
    for b in range(len(case)):
        tree, level, later, start = np.zeros(size), np.zeros(size), 0.0, 0
        for end in ends:
            for i in range(start, end):
                if case[b, i]:
                    below, k = level[rank[i]] / 2, rank[i]
                    while k:
                        below, k = below + tree[k], k & (k - 1)
                    out[b, 0] += case[b, i] * below
                    out[b, 1] += case[b, i] * later
            for i in range(start, end):
                later, k = later + control[b, i], rank[i] + 1
                level[rank[i]] += control[b, i]
                while k < size:
                    tree[k] += control[b, i]
                    k += k & -k
            start = end
    return out


class Pairs:
    """Compares each case with every control in its stratum that comes strictly later.

    At one time a non-event comes after an event, and two events are not compared: the rule of R's `survival`.
    """

    def __init__(self, time: np.ndarray, event: np.ndarray, strata: np.ndarray) -> None:
        order, self._strata = np.lexsort((event, -time)), []
        for rows in (order[strata[order] == stratum] for stratum in np.unique(strata)):
            changes = (time[rows][1:] != time[rows][:-1]) | (event[rows][1:] != event[rows][:-1])
            self._strata.append((rows, np.r_[np.flatnonzero(changes) + 1, len(rows)]))

    def concordance(self, score: np.ndarray, case: np.ndarray, control: np.ndarray) -> np.ndarray:
        """The share of pairs in which the case scores higher, a tie counting half; NaN with no pairs.

        `case` and `control` weigh each patient in that role, with a row for each resample.
        """
        rank, totals = np.searchsorted(np.sort(score), score), np.zeros((len(case), 2))
        for rows, ends in self._strata:
            totals += _pairs(rank[rows], ends, case.take(rows, axis=1), control.take(rows, axis=1))
        return totals[:, 0] / np.where(totals[:, 1] > 0, totals[:, 1], np.nan)
