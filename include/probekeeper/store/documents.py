"""Small versioned JSON documents in an object store, for results that can be made again."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import orjson

from probekeeper.store.objects import MissingObjectError, ObjectStore

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class StoredDocument:
    key: str
    version: int
    # The command that makes it.
    made_by: str

    def save(self, store: ObjectStore, fields: Mapping[str, Any]) -> None:
        data = orjson.dumps({"version": self.version, **fields}, option=orjson.OPT_NON_STR_KEYS)
        store.put(self.key, data, content_type="application/json")

    def load(self, store: ObjectStore) -> dict[str, Any] | None:
        """Reads the document. None if it is missing or cannot be read."""
        try:
            stored = orjson.loads(store.get(self.key))
        except MissingObjectError:
            return None
        except orjson.JSONDecodeError:
            stored = None
        if isinstance(stored, dict) and stored.get("version") == self.version:
            return stored
        log.warning(
            "Ignoring %s, which cannot be read. `probekeeper %s` replaces it.", store.address(self.key), self.made_by
        )
        return None
