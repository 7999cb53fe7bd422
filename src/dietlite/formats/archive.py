"""A zip file, which is read as the folder that it holds."""

import lzma
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.formats.examples import shown
from dietlite.formats.folder import read_folder
from dietlite.limits import FILE_BYTES, ZIP_DEPTH, ZIP_FILES

# The library's errors have no common base. A password gives a RuntimeError.
_FAULTS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)


def read_zip(path: Path, collector: Collector) -> None:
    """Unpacks the file into a temporary folder, and reads that."""
    with collector.file(path), tempfile.TemporaryDirectory(prefix="dietlite-") as temporary:
        # A lookup's file is looked for up to two folders above, and those must be empty.
        folder = Path(temporary, "unpacked", "files")
        folder.mkdir(parents=True)
        try:
            _unpack(path, folder)
        except _FAULTS as error:
            raise DataError(f"this is not a whole zip file, or it has a password: {error}") from error
        collector.unpacked[str(folder)] = str(path)
        read_folder(_without_wrapper(folder), collector)


def _unpack(path: Path, folder: Path) -> None:
    """Writes plain files only, never links. The library reads no more of a member than its declared size."""
    if path.stat().st_size > FILE_BYTES:
        raise _too_large()
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
        if len(members) > ZIP_FILES:
            raise DataError(f"it has more than the limit of {ZIP_FILES:,} files. Unpack it, and name the folder")
        if sum(member.file_size for member in members) > FILE_BYTES:
            raise _too_large()
        targets = [folder / _checked_name(member.filename) for member in members]
        for member, target in zip(members, targets, strict=True):
            if target.exists():
                raise DataError(f"it has {shown(member.filename)} twice, so one would be lost")
            target.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(member) as source, target.open("wb") as file:
                shutil.copyfileobj(source, file)


def _checked_name(name: str) -> str:
    relative = PurePosixPath(name.replace("\\", "/"))  # Windows's own tools write backslashes
    if relative.is_absolute() or ".." in relative.parts or Path(relative).drive:
        raise DataError(f"its file {shown(name)} would lie outside its folder")
    if len(relative.parts) > ZIP_DEPTH:
        raise DataError(f"its folders are nested deeper than the limit of {ZIP_DEPTH} levels")
    return str(relative)


def _too_large() -> DataError:
    return DataError(
        f"unpacked, it is larger than the limit of {FILE_BYTES // 10**6} MB. Unpack it, and name the folder"
    )


def _without_wrapper(folder: Path) -> Path:
    """Zipping a project puts one folder around it."""
    entries = [entry for entry in folder.iterdir() if entry.name != "__MACOSX" and not entry.name.startswith(".")]
    return entries[0] if len(entries) == 1 and entries[0].is_dir() else folder
