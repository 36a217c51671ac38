"""Reading untrusted zips, and writing deterministic ones."""

import io
import stat
import struct
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from bidhall.archive.entries import Entry, quote_path, split_path
from bidhall.archive.errors import ArchiveError
from bidhall.archive.limits import MAX_ARCHIVE_BYTES, check_entry_count, format_size

LINK_DEFECT = "is a link; replace it with a copy of its target"
SPECIAL_FILE_DEFECT = "is not a regular file; remove it"

_CENTRAL_HEADER_SIGNATURE = b"PK\x01\x02"
_ENCRYPTED_FLAGS = 0x41
_UTF8_FLAG = 0x800
_UNIX_SYSTEM = 3
_ZIP_ERRORS = (BadZipFile, EOFError, NotImplementedError, OverflowError, ValueError, struct.error, zlib.error)


def check_zip_size(byte_count: int) -> None:
    """Raise `ArchiveError` if a zip of `byte_count` bytes exceeds `MAX_ARCHIVE_BYTES`."""
    if byte_count > MAX_ARCHIVE_BYTES:
        raise ArchiveError(
            f"the zip is {format_size(byte_count)}, and the limit is {MAX_ARCHIVE_BYTES >> 20} MiB"
        )


def list_zip_entries(data: bytes) -> list[Entry]:
    """Return the files of the zip `data` without decompressing any. Raises `ArchiveError`."""
    check_zip_size(len(data))
    # `ZipFile` parses every header whatever count the zip declares, so the signatures are counted first.
    check_entry_count(data.count(_CENTRAL_HEADER_SIGNATURE))
    try:
        zip_file = ZipFile(io.BytesIO(data))
    except _ZIP_ERRORS:
        raise ArchiveError("the file is not a zip, or is damaged; create the zip again") from None
    if sum(info.compress_size for info in zip_file.infolist()) > len(data):
        raise ArchiveError("the zip is damaged: its entries overlap, or declare more data than it has")
    entries = []
    for info in zip_file.infolist():
        path = _decode_path(info)
        if path.endswith(("/", "\\")):
            split_path(f"{path}file" if path.strip("/\\") else "file")  # a directory may not leave either
        else:
            read_content = partial(_read_member, zip_file, info)
            entries.append(Entry(split_path(path), info.file_size, read_content, _find_defect(info)))
    return entries


def write_zip(files: Mapping[str, bytes]) -> bytes:
    """Return a zip that depends only on the paths and contents of `files`.

    Raises `ArchiveError` as soon as it exceeds `MAX_ARCHIVE_BYTES`.
    """
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as zip_file:
        for path, content in sorted(files.items()):
            info = ZipInfo(path)  # dated 1980-01-01
            info.create_system = _UNIX_SYSTEM
            info.external_attr = (stat.S_IFREG | get_file_mode(content)) << 16
            zip_file.writestr(info, content, ZIP_DEFLATED)
            if buffer.tell() > MAX_ARCHIVE_BYTES:
                break
    if len(data := buffer.getvalue()) > MAX_ARCHIVE_BYTES:
        largest = max(files, key=lambda path: len(files[path]))
        raise ArchiveError(
            f"the submission exceeds the limit of {MAX_ARCHIVE_BYTES >> 20} MiB compressed; "
            f"its largest file is {quote_path(largest)} ({format_size(len(files[largest]))})"
        )
    return data


def get_file_mode(content: bytes) -> int:
    """Return the permissions for a file with `content`: browsers and Windows do not keep the execute bit."""
    return 0o755 if content.startswith((b"#!", b"\x7fELF")) else 0o644


def _decode_path(info: ZipInfo) -> str:
    if "\0" in info.orig_filename:  # `filename` is truncated there
        return info.orig_filename
    if not info.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):  # macOS Finder writes UTF-8 without setting the flag
            return info.filename.encode("cp437").decode()
    return info.filename


def _find_defect(info: ZipInfo) -> str | None:
    file_type = stat.S_IFMT(info.external_attr >> 16)
    if file_type == stat.S_IFLNK:
        return LINK_DEFECT
    if file_type not in (0, stat.S_IFREG):
        return SPECIAL_FILE_DEFECT
    if info.flag_bits & _ENCRYPTED_FLAGS:
        return "is encrypted; create the zip without a password"
    # `zipfile` bounds the output of Deflate, but not that of bzip2 or LZMA.
    if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        return f"uses compression method {info.compress_type}; create the zip with Deflate, the default"
    return None


def _read_member(zip_file: ZipFile, info: ZipInfo) -> bytes:
    try:
        with zip_file.open(info) as member:
            # Without a size, `read` would decompress all of an entry that understates its size.
            content = member.read(info.file_size + 1)
        if len(content) == info.file_size:
            return content
    except _ZIP_ERRORS:
        pass
    raise ArchiveError(f"the zip is damaged: {quote_path(info.filename)} does not match its size or checksum")
