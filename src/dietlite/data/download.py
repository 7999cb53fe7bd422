"""Finds a published file in `DIETLITE_DATA` or the user's cache, or downloads it."""

import os
import shutil
import urllib.request
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

from platformdirs import user_cache_path
from tqdm import tqdm

from dietlite.errors import DataError, DownloadError
from dietlite.files import sha256_of, staged

_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Published:
    """A file that is called `name` below the data folder."""

    name: str
    url: str
    sha256: str | None  # without one, it is never downloaded


def data_folder() -> Path | None:
    """The folder with the user's own copies, if `DIETLITE_DATA` names one."""
    setting = os.environ.get("DIETLITE_DATA")
    if not setting:
        return None
    folder = Path(setting).expanduser().absolute()
    if not folder.is_dir():
        raise DataError(f"DIETLITE_DATA names {folder}, which is not a folder. Correct it, or unset it to download.")
    return folder


def cache_folder() -> Path:
    """Where downloads and computed vectors are kept."""
    return Path(os.environ.get("DIETLITE_CACHE") or user_cache_path("dietlite")).expanduser().absolute()


def find_supplied(name: str) -> Path | None:
    """The user's own copy, which is taken as it is."""
    folder = data_folder()
    if folder and (folder / name).is_file():
        return folder / name
    return None


def fetch(file: Published) -> Path:
    """The user's own copy, or else one in the cache that matches the checksum."""
    supplied = find_supplied(file.name)
    if supplied:
        return supplied
    cached = cache_folder() / file.name
    if not cached.is_file() or file.sha256 not in (None, sha256_of(cached)):
        try:
            _download(file, cached)
        except (OSError, HTTPException, DownloadError) as error:
            place = (data_folder() or cache_folder()) / file.name
            raise DownloadError(
                f"Cannot download {file.name}: {getattr(error, 'reason', error)}.\n"
                f"  Get {file.url}\n  and save it as {place}\n"
                f"  or set DIETLITE_DATA to a folder that holds {file.name}."
            ) from error
    return cached


def _download(file: Published, target: Path) -> None:
    if file.sha256 is None:
        raise DownloadError("dietlite has no checksum to check it by")
    with urllib.request.urlopen(file.url, timeout=_TIMEOUT_SECONDS) as response, staged(target) as draft:
        with (
            draft.open("wb") as out,
            tqdm.wrapattr(out, "write", total=response.length, desc=file.name, leave=False) as counted,
        ):
            shutil.copyfileobj(response, counted)
        found = sha256_of(draft)
        if found != file.sha256:
            raise DownloadError(f"its SHA-256 checksum is {found}, not {file.sha256}")
