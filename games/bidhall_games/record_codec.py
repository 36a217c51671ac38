"""The encoding of a record: gzip around MessagePack, with an extension type for NumPy arrays."""

import gzip
import io
import math
from typing import Annotated, Any

import msgspec
import numpy as np

from bidhall.errors import RecordError

MAX_BYTES = 256 * 2**20
"""The largest decompressed size of a record."""
RATIO_EXEMPT_BYTES = 4 * 2**20
MAX_COMPRESSION_RATIO = 20
"""The limit for a record above `RATIO_EXEMPT_BYTES`, so that a small file cannot exhaust memory."""
_ARRAY_EXTENSION_CODE = 1
_MAX_EMPTY_ROWS = 10_000
_Shape = Annotated[list[int], msgspec.Meta(max_length=8)]


def compress_record(encoded: bytes) -> bytes:
    """Return `encoded` as gzip data, left uncompressed if it would exceed `MAX_COMPRESSION_RATIO`."""
    data = gzip.compress(encoded, compresslevel=3, mtime=0)
    if len(encoded) <= _get_size_limit(data):
        return data
    return gzip.compress(encoded, compresslevel=0, mtime=0)


def decompress_record(data: bytes) -> bytes:
    """Return the content of the gzip `data`. Raises `RecordError` if it exceeds the size limit."""
    size_limit = _get_size_limit(data)
    with gzip.open(io.BytesIO(data)) as file:
        encoded = file.read(size_limit + 1)
    if len(encoded) > size_limit:
        raise RecordError(f"it unpacks to more than {size_limit >> 20} MiB, the limit for a file of its size")
    return encoded


def to_builtin(value: Any) -> Any:
    """Convert the NumPy array or scalar `value` to built-in types. Raises `TypeError` for any other type."""
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"a record cannot hold a {type(value).__name__}")
    return value.tolist()


def encode_numpy(value: Any) -> Any:
    """Convert the NumPy `value` to a MessagePack extension if it is an array, or else to a built-in type."""
    if not isinstance(value, np.ndarray):
        return to_builtin(value)
    # Byte shuffling (all first bytes, then all second bytes, and so on) improves compression.
    planes = np.ascontiguousarray(value).reshape(-1).view(np.uint8).reshape(-1, value.itemsize).T
    return msgspec.msgpack.Ext(
        _ARRAY_EXTENSION_CODE, msgspec.msgpack.encode((value.dtype.str, value.shape, planes.tobytes()))
    )


def decode_array(code: int, data: memoryview) -> Any:
    """Return the array that `encode_numpy` stored as the extension `code` with `data`."""
    dtype_name, shape, planes = msgspec.msgpack.decode(data, type=tuple[str, _Shape, bytes])
    dtype = np.dtype(dtype_name)
    if code != _ARRAY_EXTENSION_CODE or dtype.kind not in "biuf":
        raise ValueError(f"an array has the unsupported extension code {code} or dtype {dtype_name!r}")
    if not planes and math.prod(filter(None, shape)) > _MAX_EMPTY_ROWS:
        raise ValueError(f"an empty array has the shape {shape}, with more than {_MAX_EMPTY_ROWS:,} rows")
    return np.frombuffer(planes, np.uint8).reshape(dtype.itemsize, -1).T.copy().view(dtype).reshape(shape)


def encode_canonically(value: Any) -> bytes:
    """Return an encoding of `value` that does not change when `value` is saved in a record and loaded."""
    builtin_value = msgspec.msgpack.decode(msgspec.msgpack.encode(value, enc_hook=to_builtin))
    return msgspec.msgpack.encode(builtin_value, order="sorted")


def _get_size_limit(data: bytes) -> int:
    return min(MAX_BYTES, max(RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * len(data)))
