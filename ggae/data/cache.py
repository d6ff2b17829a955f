"""Where data comes from: the cache, then the mirror, then upstream."""

import logging
import os
import tempfile
import time
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import platformdirs
import requests
from filelock import FileLock

from ggae.atomic import replacing
from ggae.data.graph import Graph
from ggae.data.packing import pack, unpack
from ggae.errors import InputError

log = logging.getLogger(__name__)

RETRY_SECONDS = (1, 4)  # the pause before each further try of a download
_TRANSIENT = (408, 429, 500, 502, 503, 504)

Arrays = dict[str, np.ndarray]


def cache_folder() -> Path:
    return Path(os.environ.get("GGAE_CACHE") or platformdirs.user_cache_dir("ggae")).expanduser()


def cached_arrays(name: str, build: Callable[[], Arrays]) -> Arrays:
    """The arrays stored under `name`. Of many processes that miss, one builds and the rest wait."""
    path = cache_folder() / f"{name}.npz"
    if (arrays := _stored(path)) is not None:
        return arrays
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path.with_suffix(".lock")).acquire()
    except OSError as error:
        raise InputError(f"Cannot write to the cache ({error}). Set GGAE_CACHE.") from error
    with lock:
        if (arrays := _stored(path)) is None:
            arrays = build()
            with replacing(path) as scratch, scratch.open("wb") as file:
                np.savez(file, allow_pickle=False, **arrays)
    return arrays


def cached_graphs(
    name: str, urls: Mapping[str, str], read: Callable[[list[Path]], list[Graph]]
) -> list[Graph]:
    """Fetch files, given as {path in a mirror: address}, and cache what `read` makes of them.

    Downloads live in a temporary folder, so only graphs that passed `read`'s checks are kept.
    """

    def build() -> Arrays:
        with tempfile.TemporaryDirectory() as scratch:
            paths = [_fetch(file, urls, Path(scratch)) for file in urls]
            try:
                return pack(read(paths))
            except ImportError as error:
                raise InputError(str(error)) from error
            except Exception as error:  # each parser has its own errors for a cut file
                origin = urls[next(iter(urls))] if paths[0].is_relative_to(scratch) else paths[0]
                raise InputError(
                    f"The copy of {name} from {origin} is damaged or incomplete ({error}). "
                    "Nothing was cached; replace it and run again."
                ) from error

    return unpack(cached_arrays(f"graphs-1/{name}", build))


def _stored(path: Path) -> Arrays | None:
    try:
        with path.open("rb") as file:
            return dict(np.load(file))
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None


def _fetch(file: str, urls: Mapping[str, str], scratch: Path) -> Path:
    for folder in (cache_folder(), os.environ.get("GGAE_MIRROR")):
        if folder and (path := Path(folder, file).expanduser()).is_file():
            return path
    path = scratch / Path(file).name
    for pause in (*RETRY_SECONDS, None):
        try:
            _download(urls[file], path)
            return path
        except requests.HTTPError as error:
            cause = f"HTTP {error.response.status_code} {error.response.reason}"
            is_transient = error.response.status_code in _TRANSIENT
        except requests.RequestException as error:
            cause, is_transient = type(error).__name__, True
        if pause is None or not is_transient:
            break
        log.info("The download failed (%s). Trying again.", cause)
        time.sleep(pause)
    wanted = "\n".join(f"  {url}  as  {cache_folder() / name}" for name, url in urls.items())
    raise InputError(
        f"{file} is not in the cache or in GGAE_MIRROR, and its download failed or was cut "
        f"short ({cause}). On a machine with a network, save\n{wanted}"
    )


def _download(url: str, path: Path) -> None:
    with requests.get(url, stream=True, timeout=(10, 60)) as response:
        response.raise_for_status()
        log.info("Downloading %s", url)
        with path.open("wb") as file:
            file.writelines(response.iter_content(2**20))
