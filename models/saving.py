"""A fitted estimator as one safetensors file: its arrays as tensors, and the rest as JSON. Nothing is pickled."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel
from safetensors import SafetensorError
from safetensors.numpy import load, save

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


def _decoded(stored: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(stored, list):
        return [_decoded(item, arrays) for item in stored]
    if not isinstance(stored, dict):
        return stored
    parts = {name: value if name == "settings" else _decoded(value, arrays) for name, value in stored.items()}
    if "class" not in parts:
        [(name, value)] = parts.items()
        makers: dict = {"array": arrays.__getitem__, "index": pd.Index, "series": lambda p: pd.Series(*p), "dict": dict}
        return makers[name](value)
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


def to_bytes(model: object) -> bytes:
    arrays: dict[str, np.ndarray] = {}
    description = json.dumps(_encoded(model, arrays))
    return save(arrays, {"estimator": description})


def from_bytes(content: bytes) -> Any:
    """Only classes of `lymphlake.models` are made, whatever the content says."""
    try:
        arrays, header = load(content), json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        return _decoded(json.loads(header["__metadata__"]["estimator"]), arrays)
    except (SafetensorError, ValueError, LookupError, TypeError, RuntimeError) as error:
        raise Refusal(f"is damaged, or is no saved model ({type(error).__name__}: {str(error)[:100]}).") from error


def save_model(estimator: Estimator, file: Path) -> None:
    Path(file).write_bytes(to_bytes(estimator))


def load_model(file: Path) -> Estimator:
    return from_bytes(Path(file).read_bytes())
