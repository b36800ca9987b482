"""Content keys: the same inputs always give the same key."""

import hashlib
import json


def content_key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:24]
