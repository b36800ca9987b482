"""Which weights a name means, and the network that they fill."""

import json
import pickle
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from safetensors import SafetensorError, safe_open

from lymphlake.errors import Refusal
from lymphlake.keys import file_id
from lymphlake.models.hub import locate_weights

if TYPE_CHECKING:
    from torch import Tensor

    from lymphlake.models.nuclei.compact import CompactNet
    from lymphlake.models.nuclei.hovernet import HoVerNet

SHIPPED = Path(__file__).with_name("compact.safetensors")
INT8 = "int8_graph"
OFFICIAL_REPOSITORY = "TIACentre/TIAToolbox_pretrained_weights"
OFFICIAL = ("hovernet_fast-pannuke", "hovernet_fast-monusac", "hovernet_original-consep", "hovernet_original-kumar")

CELL_TYPES = ("neoplastic", "inflammatory", "connective", "dead", "epithelial")
UNTYPED = ("unknown",)
# The sets whose class order is settled. Sources disagree on CoNSeP's, so its names are always asked for.
TYPES_OF_TRAINING_SET = {"pannuke": CELL_TYPES, "monusac": ("epithelial", "lymphocyte", "macrophage", "neutrophil")}


@dataclass(frozen=True)
class Weights:
    file: Path
    id: str
    """The file's name and the start of its SHA-256. Every nucleus carries it."""
    cell_types: tuple[str, ...] = ()
    """The user's names for the classes, if any."""


def find_weights(source: str | None = None, cell_types: Sequence[str] = ()) -> Weights:
    """The shipped weights, or a file, an official checkpoint's name, or `owner/repository/file` on the hub."""
    source = str(SHIPPED) if source in (None, "default") else str(source)
    if Path(source).expanduser().is_file():
        file = Path(source).expanduser().absolute()
    elif source.removesuffix(".pth") in OFFICIAL:
        file = locate_weights(OFFICIAL_REPOSITORY, source.removesuffix(".pth") + ".pth")
    elif source.count("/") == 2 and source[0] not in "./~":
        file = locate_weights(*source.rsplit("/", 1))
    else:
        raise Refusal(
            f"{source}: no such weights. Give a file, owner/repository/file, or one of {', '.join(OFFICIAL)}."
        )
    return Weights(file, file_id(file, file.stem), tuple(cell_types))


def int8_graph(weights: Weights) -> bytes | None:
    """The same network for `Int8Network`, which a file from `train-nuclei` holds beside its weights."""
    with suppress(SafetensorError), safe_open(weights.file, "numpy") as stored:
        return stored.get_tensor(INT8).tobytes()
    return None


def _read_state(file: Path) -> dict[str, Tensor]:
    import torch
    from safetensors.torch import load_file

    with file.open("rb") as stream:
        is_safetensors = stream.read(9)[8:] == b"{"
    stored: dict = load_file(file) if is_safetensors else torch.load(file, "cpu", weights_only=True)
    state = {name.removeprefix("module."): value for name, value in stored.get("desc", stored).items()}
    return {name: value for name, value in state.items() if not name.startswith(("upsample2x", INT8))}


def _type_names(weights: Weights, n_types: int) -> tuple[str, ...]:
    known = (names for key, names in TYPES_OF_TRAINING_SET.items() if key in weights.file.name.lower())
    names = weights.cell_types or next(known, ())
    if len(names) != n_types:
        raise Refusal(
            f"{weights.file.name}: has {n_types} classes, and does not say what they are. Name them in order, without "
            "the background: --cell-types a,b,c on the command line, or nuclei: {cell_types: [a, b, c]} in lake.yaml."
        )
    return names


def load_network(weights: Weights) -> tuple[CompactNet | HoVerNet, tuple[str, ...]]:
    """The network, recognised by its parameters, and the names of its cell types."""
    from lymphlake.models.nuclei.compact import CompactNet
    from lymphlake.models.nuclei.hovernet import HoVerNet

    network: CompactNet | HoVerNet
    names: tuple[str, ...]
    try:
        state = _read_state(weights.file)
        if "trunk.conv1.weight" in state:
            network, names = CompactNet(), CELL_TYPES
        else:
            n_types = len(state["decoder.tp.u0.conv.bias"]) - 1 if "decoder.tp.u0.conv.bias" in state else 0
            network = HoVerNet("fast" if state["decoder.np.u1.conva.weight"].shape[-1] == 3 else "original", n_types)
            names = _type_names(weights, n_types) if n_types else UNTYPED
        network.load_state_dict(state)
    except (KeyError, AttributeError, EOFError, RuntimeError, SafetensorError, pickle.UnpicklingError) as error:
        raise Refusal(
            f"{weights.file}: is neither a HoVer-Net checkpoint nor a file from `lymphlake train-nuclei` "
            f"({type(error).__name__}: {str(error)[:120]})."
        ) from error
    return network.eval(), names


def save_network(network: CompactNet, file: Path, provenance: Mapping[str, object], graph: bytes) -> None:
    """Half precision halves the file, and is finer than the fast path's arithmetic."""
    import torch
    from safetensors.torch import save_file

    state = {k: (v.half() if v.ndim == 4 else v).cpu().contiguous() for k, v in network.state_dict().items()}
    state[INT8] = torch.frombuffer(bytearray(graph), dtype=torch.uint8)
    save_file(state, file, {"provenance": json.dumps(provenance)})
