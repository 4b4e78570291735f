"""Finds a model's files: in a folder, in Hugging Face's cache, or by downloading them."""

import io
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import orjson

from probekeeper.errors import ServiceError, SettingsError
from probekeeper.progress import progress

log = logging.getLogger(__name__)

WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"
# Beside those two: the model's shape, and the steps that turn its output into one vector.
_FILES = (TOKENIZER, WEIGHTS, "config.json", "modules.json", "?_Pooling/config.json", "?_Dense/config.json")
_DENSE_WEIGHTS = f"?_Dense/{WEIGHTS}"
_MEGABYTE = 10**6


def find_model(name: str, home: Path) -> Path:
    """Returns the folder that holds the model, downloading it only if it is not on this machine."""
    folder = home / Path(name).expanduser()
    if folder.is_dir() or name.startswith(("/", ".", "~")):
        if missing := [file for file in (TOKENIZER, WEIGHTS) if not (folder / file).is_file()]:
            raise SettingsError(f"embedding_model names the folder {folder}, which lacks {missing[0]}.")
        return folder
    cached = None
    try:
        cached = _cached(name)
        # Earlier versions fetched the token vectors alone.
        return cached if cached and (cached / "config.json").is_file() else _download(name)
    except SettingsError:
        raise
    # The hub's client raises its HTTP library's errors, and has changed that library before.
    except Exception as error:
        if cached:
            return cached
        raise ServiceError(f"The model {name} could not be downloaded ({type(error).__name__}).") from error


def output_steps(folder: Path) -> list[tuple[str, Path]]:
    """Returns the kind and the folder of each step that follows the encoder, as sentence-transformers lists them."""
    listing = folder / "modules.json"
    modules = orjson.loads(listing.read_bytes()) if listing.is_file() else []
    steps = [(module["type"].rpartition(".")[2], folder / module["path"]) for module in modules]
    return [(kind, path) for kind, path in steps if kind not in ("Transformer", "Normalize")]


def _cached(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    weights = try_to_load_from_cache(name, WEIGHTS)
    if not isinstance(weights, str):
        return None
    folder = Path(weights).parent
    return folder if (folder / TOKENIZER).is_file() else None


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download, snapshot_download

    patterns = [*_FILES, _DENSE_WEIGHTS]
    files = snapshot_download(name, allow_patterns=patterns, dry_run=True, tqdm_class=_counter(lambda _bytes: None))
    if missing := {TOKENIZER, WEIGHTS} - {file.filename for file in files}:
        raise SettingsError(f"The model {name} has no {min(missing)}.")
    total, done = sum(file.file_size or 0 for file in files if file.will_download), 0
    log.info("Downloading the model %s: %s MB, once for all homes.", name, f"{round(total / _MEGABYTE):,}")
    with progress("Downloading the model (MB)", total // _MEGABYTE) as advance:

        def count(size: int) -> None:
            nonlocal done
            advance((done + size) // _MEGABYTE - done // _MEGABYTE)
            done += size

        # The weights come last, so that a cache which has them has everything.
        for file in sorted(files, key=lambda file: file.filename == WEIGHTS):
            path = hf_hub_download(name, file.filename, tqdm_class=_counter(count))
    return Path(path).parent


def _counter(count: Callable[[int], None]) -> Any:
    """Returns a progress bar for the hub's client that draws nothing, and passes on what it counts."""
    from huggingface_hub.utils import tqdm

    class Counting(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"file": io.StringIO()})

        def update(self, n: float | None = 1) -> None:
            count(int(n or 0))

    return Counting
