"""Compressed files: the limits on what they may hold, and unpacking a zip file."""

import shutil
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from dietlite.errors import DataError
from dietlite.formats.examples import shown
from dietlite.limits import FILE_BYTES, PACKING, SMALL_BYTES, ZIP_DEPTH, ZIP_FILES

CELL_BYTES = 10  # what a table's cell costs besides its text, even if it is empty

# The library's errors have no common base. A password gives a RuntimeError.
_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


class Allowance:
    """How many bytes a compressed file may still give. It bounds time and memory by the file's own size."""

    def __init__(self, packed_bytes: int, advice: str) -> None:
        self._left = min(SMALL_BYTES + PACKING * packed_bytes, FILE_BYTES)
        self._advice = advice

    def spend(self, size: int) -> None:
        """Raises `DataError` once the sizes add up to more than is allowed."""
        self._left -= size
        if self._left < 0:
            limits = f"{FILE_BYTES // 10**6} MB, or of {PACKING} times its packed size"
            raise DataError(f"unpacked, it is larger than the limit of {limits}. {self._advice}")


def check_members(archive: zipfile.ZipFile, packed_bytes: int, advice: str) -> None:
    """Holds a zip file or a workbook to the limits. The library reads no more of a member than its declared size."""
    members = archive.infolist()
    if len(members) > ZIP_FILES:
        raise DataError(f"it has more than the limit of {ZIP_FILES:,} files. {advice}")
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise DataError(f"it is compressed in an unusual way, whose result cannot be bounded. {advice}")
    Allowance(packed_bytes, advice).spend(sum(member.file_size for member in members))
    # A large member must not make room for another that is packed too well.
    Allowance(0, advice).spend(sum(max(member.file_size - PACKING * member.compress_size, 0) for member in members))


def unpack(path: Path, folder: Path) -> Path:
    """Writes a zip file's members into `folder` as plain files, never links. Returns the folder that has them."""
    advice = "Unpack it, and name the folder"
    try:
        with zipfile.ZipFile(path) as archive:
            check_members(archive, path.stat().st_size, advice)
            members = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
            targets = [folder / _checked_name(member.filename) for member in members]
            for member, target in zip(members, targets, strict=True):
                if target.exists():
                    raise DataError(f"it has {shown(member.filename)} twice, so one would be lost")
                target.parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as source, target.open("wb") as file:
                    shutil.copyfileobj(source, file)
    except _FAULTS as error:
        raise DataError(f"this is not a whole zip file, or it has a password: {error}") from error
    entries = [entry for entry in folder.iterdir() if entry.name != "__MACOSX" and not entry.name.startswith(".")]
    is_wrapped = len(entries) == 1 and entries[0].is_dir()  # zipping a project puts one folder around it
    return entries[0] if is_wrapped else folder


def _checked_name(name: str) -> str:
    relative = PurePosixPath(name.replace("\\", "/"))  # Windows's own tools write backslashes
    if relative.is_absolute() or ".." in relative.parts or Path(relative).drive:
        raise DataError(f"its file {shown(name)} would lie outside its folder")
    if len(relative.parts) > ZIP_DEPTH:
        raise DataError(f"its folders are nested deeper than the limit of {ZIP_DEPTH} levels")
    return str(relative)
