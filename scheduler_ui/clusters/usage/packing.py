"""Turns structs into the bytes that are stored, which are MessagePack compressed in the zlib format."""

from typing import TypeVar

from isal import isal_zlib
from msgspec import Struct, msgpack

T = TypeVar("T", bound=Struct)


def pack(value: Struct) -> bytes:
    return isal_zlib.compress(msgpack.encode(value))


def unpack(packed: bytes | memoryview, shape: type[T]) -> T:
    return msgpack.decode(isal_zlib.decompress(packed), type=shape)
