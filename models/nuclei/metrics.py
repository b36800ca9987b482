"""Segmentation scores of one image, as defined by Graham et al. 2019 (HoVer-Net). Higher is better."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.spatial.distance import cdist

PAIRING_RADIUS_PX = 12


def _compacted(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ids in use, and the image renumbered from 1 in their order."""
    used = np.bincount(labels.ravel()) > 0
    used[0] = False
    return np.flatnonzero(used), (np.cumsum(used) * used)[labels]


def _ratio(top: float, bottom: float) -> float:
    return float(top / bottom) if bottom else np.nan


def overlap_scores(truth: np.ndarray, found: np.ndarray) -> dict[str, float]:
    """Dice, aggregated Jaccard index, and panoptic quality with its detection and segmentation factors."""
    (true_ids, a), (found_ids, b) = _compacted(truth), _compacted(found)
    shape = (len(true_ids) + 1, len(found_ids) + 1)
    table = coo_array((np.ones(a.size), (a.ravel(), b.ravel())), shape).toarray()
    true_area, found_area, shared = table.sum(axis=1)[1:], table.sum(axis=0)[1:], table[1:, 1:]
    union = true_area[:, None] + found_area - shared
    iou = shared / union
    matched = iou[iou > 0.5]
    mean_count = (len(true_ids) + len(found_ids)) / 2

    hit = shared.any(axis=1)
    best = iou[hit].argmax(axis=1) if hit.any() else np.array([], int)
    unpaired = true_area[~hit].sum() + np.delete(found_area, best).sum()
    return {
        "dice": _ratio(2 * shared.sum(), true_area.sum() + found_area.sum()),
        "aji": _ratio(shared[hit, best].sum(), union[hit, best].sum() + unpaired),
        "dq": _ratio(len(matched), mean_count),
        "sq": _ratio(matched.sum(), len(matched)),
        "pq": _ratio(matched.sum(), mean_count),
    }


def centres(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ids in use, and the x and y of each."""
    ids, compact = _compacted(labels)
    rows, columns = np.nonzero(compact)
    owner = compact[rows, columns] - 1
    return ids, np.column_stack([np.bincount(owner, at) / np.bincount(owner) for at in (columns, rows)])


def pair_by_centre(truth: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Rows of (true id, found id), with 0 for a nucleus that has no partner within 12 px."""
    (true_ids, a), (found_ids, b) = centres(truth), centres(found)
    distance = cdist(a, b)
    rows, columns = linear_sum_assignment(distance)
    near = distance[rows, columns] <= PAIRING_RADIUS_PX
    rows, columns = rows[near], columns[near]
    missed, extra = np.delete(true_ids, rows), np.delete(found_ids, columns)
    return np.column_stack([np.r_[true_ids[rows], missed, 0 * extra], np.r_[found_ids[columns], 0 * missed, extra]])


def detection_f1(pairs: np.ndarray) -> float:
    return _ratio(2 * int(pairs.all(axis=1).sum()), int(np.count_nonzero(pairs)))


def type_f_score(pairs: np.ndarray, true_type: np.ndarray, found_type: np.ndarray, kind: object) -> float:
    """The paper's F_c, given each pair's two types: a wrong type costs twice what a missed or extra nucleus does."""
    paired, true, found = pairs.all(axis=1), (true_type == kind) & (pairs[:, 0] > 0), found_type == kind
    found &= pairs[:, 1] > 0
    right, wrong = (paired & true & found).sum(), (paired & (true ^ found)).sum()
    return _ratio(2 * right, 2 * right + 2 * wrong + (~paired & (true | found)).sum())


def score_image(truth: np.ndarray, found: np.ndarray) -> dict[str, float]:
    """Every untyped score. A nucleus found mostly on unlabelled (negative) pixels of `truth` is not judged."""
    unlabelled = np.bincount(found.ravel(), truth.ravel() < 0) > np.bincount(found.ravel()) / 2
    truth, found = np.maximum(truth, 0), np.where(unlabelled[found], 0, found)
    return overlap_scores(truth, found) | {"f1": detection_f1(pair_by_centre(truth, found))}
