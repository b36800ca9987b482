"""A fitted estimator as one safetensors file: its arrays as tensors, and the rest as JSON. Nothing is pickled."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel
from safetensors import safe_open
from safetensors.numpy import save_file

from lymphlake.errors import Refusal
from lymphlake.models.validation.data import Estimator

OWN_PACKAGE = "lymphlake.models."
PATIENT_LEVEL = ("held_out_score",)
"""What a fit keeps about its training patients. Scoring does not need it, and it must not travel."""


def _encoded(value: Any, arrays: dict[str, np.ndarray]) -> object:
    def each(items: Any) -> list:
        return [_encoded(item, arrays) for item in items]

    own = f"{type(value).__module__}:{type(value).__name__}"
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        arrays[name := str(len(arrays))] = np.ascontiguousarray(value)
        return {"array": name}
    if isinstance(value, pd.Index):
        return {"index": value.tolist()}
    if isinstance(value, pd.Series):
        return {"series": each([value.to_numpy(), value.index])}
    if isinstance(value, BaseModel):
        return {"class": own, "settings": value.model_dump()}
    if hasattr(value, "state_dict"):
        state = {name: tensor.cpu().numpy() for name, tensor in value.state_dict().items()}
        return {"class": own, "arguments": each(value.sizes), "state_dict": _encoded(state, arrays)}
    if hasattr(value, "_fields"):
        return {"class": own, "arguments": each(value)}
    if isinstance(value, dict):
        return {"dict": [each(pair) for pair in value.items()]}
    if isinstance(value, list | tuple):
        return each(value)
    return {"class": own, "fields": _encoded({n: v for n, v in vars(value).items() if n not in PATIENT_LEVEL}, arrays)}


def _decoded(stored: Any, arrays: Any) -> Any:
    if isinstance(stored, list):
        return [_decoded(item, arrays) for item in stored]
    if not isinstance(stored, dict):
        return stored
    parts = {name: value if name == "settings" else _decoded(value, arrays) for name, value in stored.items()}
    if "class" not in parts:
        [(name, value)] = parts.items()
        return {"array": arrays.get_tensor, "index": pd.Index, "series": lambda pair: pd.Series(*pair), "dict": dict}[
            name
        ](value)
    module, _, name = parts["class"].partition(":")
    kind = getattr(import_module(module), name, None) if module.startswith(OWN_PACKAGE) else None
    if not isinstance(kind, type) or kind.__module__ != module:
        raise Refusal(f"the saved model names {parts['class']}, which is no class of lymphlake's models.")
    if "settings" in parts:
        return kind(**parts["settings"])
    if "fields" in parts:
        blank: object = object.__new__(kind)
        vars(blank).update(parts["fields"])
        return blank
    made = kind(*parts["arguments"])
    if "state_dict" in parts:
        import torch

        from lymphlake.models.runtime import best_device

        made.load_state_dict({name: torch.from_numpy(array) for name, array in parts["state_dict"].items()})
        made.to(best_device()).eval()
    return made


def save_model(estimator: Estimator, file: Path) -> None:
    arrays: dict[str, np.ndarray] = {}
    description = json.dumps(_encoded(estimator, arrays))
    save_file(arrays, file, {"estimator": description})


def load_model(file: Path) -> Estimator:
    """Only classes of `lymphlake.models` are made, whatever the file says."""
    with safe_open(file, "numpy") as arrays:
        return _decoded(json.loads(arrays.metadata()["estimator"]), arrays)
