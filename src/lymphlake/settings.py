"""Settings files: YAML, checked against a model that rejects unknown keys."""

from pathlib import Path
from typing import Self

import yaml
from charset_normalizer import from_path
from pydantic import BaseModel, ConfigDict, ValidationError

from lymphlake.errors import Refusal

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MAX_SETTINGS_BYTES = 1 << 20


class _Loader(yaml.BaseLoader):
    """Every scalar stays text until its model types it, so that an id such as 007 or NO is as it was typed."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        """Messages give lines to add, so a key may well come twice. YAML's way, to forget the first, would lose one."""
        merged: dict = {}
        for key_node, value_node in node.value:
            if value_node.value != "":
                merged = _merged(merged, {str(key_node.value): self.construct_object(value_node, deep=True)})
        return merged


def _merged(first: dict, second: dict) -> dict:
    for key in first.keys() & second.keys():
        if isinstance(first[key], dict) and isinstance(second[key], dict):
            second = second | {key: _merged(first[key], second[key])}
        elif first[key] != second[key]:
            raise yaml.YAMLError(f"{key} is set twice, differently.")
    return first | second


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def load(cls, file: Path) -> Self:
        """The defaults, if there is no such file."""
        if not file.exists():
            return cls()
        if file.stat().st_size > MAX_SETTINGS_BYTES:
            raise Refusal(f"{file.name}: is over the limit of 1 MB for settings.")
        try:
            text = str(from_path(file, cp_isolation=ENCODINGS, threshold=1).best())
            return cls.model_validate(yaml.load(text, _Loader) or {})
        except (yaml.YAMLError, RecursionError) as error:
            raise Refusal(f"{file.name}: is not valid YAML: {' '.join(str(error).split())}") from error
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {_plain(e['type'], e['msg'])}" for e in error.errors()[:5])
            raise Refusal(f"{file.name}: {'; '.join(faults)}.") from error


def _plain(kind: str, message: str) -> str:
    return "there is no such setting" if kind == "extra_forbidden" else message
