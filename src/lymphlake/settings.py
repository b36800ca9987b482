"""Settings files: YAML, checked against a model that rejects unknown keys."""

from pathlib import Path
from typing import Self

import yaml
from charset_normalizer import from_path
from pydantic import BaseModel, ConfigDict, ValidationError

from lymphlake.errors import Refusal

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MAX_SETTINGS_BYTES = 1 << 20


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
            # Every scalar is loaded as text and typed by the model, so that an id such as 007 or NO stays as typed.
            text = str(from_path(file, cp_isolation=ENCODINGS, threshold=1).best())
            return cls.model_validate(yaml.load(text, yaml.BaseLoader) or {})
        except (yaml.YAMLError, RecursionError) as error:
            raise Refusal(f"{file.name}: is not valid YAML: {' '.join(str(error).split())}") from error
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {_plain(e['type'], e['msg'])}" for e in error.errors()[:5])
            raise Refusal(f"{file.name}: {'; '.join(faults)}.") from error


def _plain(kind: str, message: str) -> str:
    return "there is no such setting" if kind == "extra_forbidden" else message
