"""Training and applying the image and fusion models on bags of tile embeddings."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional as F

from lymphlake.models.relapse.clinical import ClinicalCoding, check_both_classes
from lymphlake.models.relapse.networks import RelapseNet
from lymphlake.models.runtime import best_device
from lymphlake.models.settings import RelapseSettings
from lymphlake.models.validation.data import Inputs, Outcome, Prediction
from lymphlake.models.validation.scaling import Scaler
from lymphlake.models.validation.splits import fold_numbers

BATCH = 16
RATE, WEIGHT_DECAY = 1e-3, 1e-2
PATIENCE = 10
VALIDATION_PARTS = 8
"""One in eight of a training set of 80% is the paper's 10% for validation."""


class AttentionModel:
    """`inputs["tiles"].bag` holds an array of tile embeddings for each patient. `fused` adds the clinical variables.

    Training stops early on validation patients taken from `fit`'s own.
    """

    def __init__(self, settings: RelapseSettings, fused: bool, seed: int = 0) -> None:
        self.settings, self.fused, self.seed, self.notes = settings, fused, seed, list[str]()

    def _clinical(self, inputs: Inputs) -> Tensor:
        values = self.scaler(self.coding(inputs["baseline"])) if self.fused else np.empty((len(inputs["tiles"]), 0))
        return torch.from_numpy(values).float().to(best_device())

    def _padded(self, bags: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
        sizes = np.array([len(bag) for bag in bags])
        present = np.arange(sizes.max()) < sizes[:, None]
        padded = np.zeros((*present.shape, len(self.mean)), np.float32)
        padded[present] = (np.concatenate(bags) - self.mean) / self.sd
        return torch.from_numpy(padded).to(best_device()), torch.from_numpy(present).to(best_device())

    @staticmethod
    def _drawn(bags: Sequence[np.ndarray], most: int, rng: np.random.Generator) -> list[np.ndarray]:
        return [bag if len(bag) <= most else bag[rng.choice(len(bag), most, replace=False)] for bag in bags]

    def fit(self, inputs: Inputs, outcome: Outcome) -> Self:
        check_both_classes(outcome)
        rng, bags, most = np.random.default_rng(self.seed), inputs["tiles"].bag.to_numpy(), self.settings.tiles_per_step
        tiles = np.concatenate(self._drawn(bags, most, rng))
        self.mean, self.sd = tiles.mean(axis=0), tiles.std(axis=0) + 0.1 * tiles.std(axis=0).mean() + 1e-9
        if self.fused:
            self.coding = ClinicalCoding.fit(inputs["baseline"], self.settings.normal_ranges)
            self.scaler = Scaler.fit(self.coding(inputs["baseline"]))
        clinical, truth = self._clinical(inputs), torch.from_numpy(outcome.event * 1.0).float().to(best_device())
        is_held = fold_numbers(outcome, VALIDATION_PARTS, self.seed) == 0
        train, held = np.flatnonzero(~is_held), np.flatnonzero(is_held)
        validation = (*self._padded(self._drawn(bags[held], 8 * most, rng)), clinical[held])

        torch.manual_seed(self.seed)
        network = RelapseNet(len(self.mean), clinical.shape[1]).to(best_device())
        optimiser = torch.optim.AdamW(network.parameters(), RATE, weight_decay=WEIGHT_DECAY, fused=True)
        best, since_best = np.inf, 0
        for _ in range(self.settings.max_epochs):
            network.train()
            for rows in np.array_split(rng.permutation(train), -(-len(train) // BATCH)):
                log_odds, _ = network(*self._padded(self._drawn(bags[rows], most, rng)), clinical[rows])
                optimiser.zero_grad()
                F.binary_cross_entropy_with_logits(log_odds, truth[rows]).backward()
                optimiser.step()
            with torch.no_grad():
                loss = F.binary_cross_entropy_with_logits(network.eval()(*validation)[0], truth[held]).item()
            since_best += 1
            if loss < best:
                best, since_best, state = loss, 0, copy.deepcopy(network.state_dict())
            if since_best == PATIENCE:
                break
        network.load_state_dict(state)
        self.network, self.cut = network.eval(), float(outcome.event.mean())
        return self

    @torch.no_grad()
    def predict(self, inputs: Inputs) -> Prediction:
        clinical, bags = self._clinical(inputs), inputs["tiles"].bag
        probability, attention = np.empty(len(bags)), np.empty(len(bags), object)
        for row, bag in enumerate(bags):
            log_odds, weights = self.network(*self._padded([bag]), clinical[row : row + 1])
            probability[row], attention[row] = log_odds.double().sigmoid().item(), weights[0].cpu().numpy()
        return Prediction(
            probability, probability > self.cut, probability[:, None], probability=probability, attention=attention
        )

    def coefficients(self) -> pd.Series:
        return pd.Series(dtype=float)
