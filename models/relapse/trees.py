"""A random forest that can be cut back, so that one fit serves a whole hyperparameter search.

`max_depth` and `min_samples_split` only stop a tree early, and `n_estimators` only counts trees. So every forest in
the search is part of one fully grown forest, and a trial is a look-up and not a fit.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import RandomForestClassifier


class Shape(NamedTuple):
    n_estimators: int
    max_depth: int
    min_samples_split: int


SMALLEST, LARGEST = Shape(20, 2, 2), Shape(150, 16, 40)


class Paths(NamedTuple):
    """Each tree's nodes for each patient, from the root down and repeating the leaf: (depth, tree, patient)."""

    size: np.ndarray
    probability: np.ndarray

    def votes(self, shape: Shape) -> np.ndarray:
        """Each tree's probability for each patient, once the forest is cut back to `shape`."""
        depth = (self.size[: shape.max_depth, : shape.n_estimators] >= shape.min_samples_split).sum(axis=0)
        return np.take_along_axis(self.probability[:, : shape.n_estimators], depth[None], axis=0)[0]


@dataclass(frozen=True)
class Trees:
    """Every tree's nodes, end to end. A leaf is its own two children."""

    roots: np.ndarray
    children: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    size: np.ndarray
    probability: np.ndarray
    gain: np.ndarray
    depth: np.ndarray

    @classmethod
    def of(cls, forest: RandomForestClassifier) -> Trees:
        trees = [estimator.tree_ for estimator in forest.estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees)])

        def joined(name: str) -> np.ndarray:
            return np.concatenate([getattr(tree, name) for tree in trees])

        children = np.array([joined("children_left"), joined("children_right")])
        children = np.where(children < 0, np.arange(roots[-1]), children + np.repeat(roots[:-1], np.diff(roots)))
        impurity, is_leaf = joined("impurity") * joined("weighted_n_node_samples"), joined("feature") < 0
        gain = np.where(is_leaf, 0, impurity - impurity[children].sum(axis=0))
        depth = np.concatenate([tree.compute_node_depths() - 1 for tree in trees])
        feature, probability = np.maximum(joined("feature"), 0), joined("value")[:, 0, 1]
        return cls(roots, children, feature, joined("threshold"), joined("n_node_samples"), probability, gain, depth)

    def paths(self, x: np.ndarray, shape: Shape = LARGEST) -> Paths:
        x, patient = x.astype(np.float32), np.arange(len(x))
        nodes = [np.repeat(self.roots[: shape.n_estimators, None], len(x), axis=1)]
        for _ in range(shape.max_depth):
            at = nodes[-1]
            nodes.append(self.children[(x[patient, self.feature[at]] > self.threshold[at]).astype(int), at])
        return Paths(self.size.astype(np.int32)[np.array(nodes)], self.probability.astype(np.float32)[np.array(nodes)])

    def gini_importance(self, shape: Shape, n_features: int) -> np.ndarray:
        splits = np.flatnonzero((self.depth < shape.max_depth) & (self.size >= shape.min_samples_split))
        splits = splits[splits < self.roots[shape.n_estimators]]
        total = np.bincount(self.feature[splits], self.gain[splits], n_features)
        return total / max(total.sum(), 1e-12)
