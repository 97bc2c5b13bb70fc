"""Index files: an archive whose large arrays are mapped, not read."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from seqkernel.core.alphabets import KINDS, Alphabet
from seqkernel.io.archives import Mapped, checked_array, read_archive, write_archive
from seqkernel.similarity.images import WIDTH, ImageSettings
from seqkernel.similarity.index import Index
from seqkernel.similarity.responses import AnySettings
from seqkernel.similarity.settings import Options, Settings
from seqkernel.similarity.shelves import PAGE, ImageShelf, Shelf, StringShelf

_VERSION = 1


def write_index(path: Path, index: Index) -> None:
    """An old shelf is copied with its old checksums, so damage to it stays visible."""
    settings = index.settings
    content = {
        "settings": "images" if isinstance(settings, ImageSettings) else asdict(settings),
        "origins": index.origins,
        "ids": np.frombuffer(json.dumps(index.ids).encode(), np.uint8),
        "shelves": [_stored(shelf) for shelf in index.shelves],
    }
    write_archive(path, "index", _VERSION, content)


def read_index(path: Path) -> Index:
    def build(content: dict[str, Any]) -> Index:
        settings = _settings(content["settings"])
        shelves = tuple(_shelf(stored, settings, str(path)) for stored in content["shelves"])
        ids = json.loads(content["ids"].tobytes())
        if not 0 < len(ids) == sum(map(len, shelves)) or set(map(type, ids)) != {str}:
            raise ValueError("the ids do not fit the targets")
        return Index(settings, list(ids), shelves, tuple(content["origins"]))

    return read_archive(path, "index", _VERSION, build)


def _stored(shelf: Shelf) -> dict[str, Any]:
    stored = {"sizes": shelf.sizes, "checks": shelf.checks, "rows": Mapped(shelf.rows)}
    if isinstance(shelf, ImageShelf):
        return stored
    return stored | {
        "keys": Mapped(shelf.keys),
        "starts": Mapped(shelf.starts),
        "fences": shelf.fences,
    }


def _settings(stored: Any) -> AnySettings:
    if stored == "images":
        return ImageSettings()
    found = stored["alphabet"]
    alphabet = Alphabet(**found | {"symbols": found["symbols"] and tuple(found["symbols"])})
    settings = Settings(**stored | {"alphabet": alphabet})
    known = alphabet.symbols == Alphabet.named(alphabet.kind).symbols or not alphabet.molecular
    if alphabet.kind not in KINDS or not known or None in (settings.k, settings.sample):
        raise ValueError("its settings are unknown")
    Options(k=settings.k, sample=settings.sample)  # Both refuse what is out of range.
    _ = settings.layer
    return settings


def _shelf(stored: dict[str, Any], settings: AnySettings, file: str) -> Shelf:
    count = len(checked_array(stored["sizes"], "sizes", "int64", None))
    if stored["sizes"].min() < 0:
        raise ValueError("a size is negative")
    if isinstance(settings, ImageSettings):
        checked_array(stored["rows"], "rows", "int16", count, WIDTH)
        checked_array(stored["checks"], "checks", "uint32", -(-count // PAGE))
        return ImageShelf(**stored, file=file)
    keys = len(checked_array(stored["keys"], "keys", "uint64", None))
    checked_array(stored["starts"], "starts", "uint32", keys + 1)
    checked_array(stored["rows"], "rows", "uint32", None)
    checked_array(stored["fences"], "fences", "uint64", -(-keys // PAGE))
    checked_array(stored["checks"], "checks", "uint32", -(-keys // PAGE))
    return StringShelf(**stored, file=file)
