"""Holds a streamed reply's whole body, so that a slow client holds no thread and no database snapshot."""

import os
import weakref
from collections.abc import Iterable, Iterator
from itertools import chain
from tempfile import TemporaryFile

from scheduler_ui.runtime.quotas import reply_files

CHUNK_BYTES = 1 << 20


class SpoolFull(Exception):
    """The temporary files of earlier replies have filled their quota."""


def peek(stream: Iterable[bytes], length: int) -> tuple[Iterable[bytes], bool]:
    """Returns the same chunks, and whether they add up to `length` bytes or more."""
    rest = iter(stream)
    first_chunks = []
    size = 0
    for chunk in rest:
        first_chunks.append(chunk)
        size += len(chunk)
        if size >= length:
            break
    return chain(first_chunks, rest), size >= length


class SpooledBody:
    """A body in memory or, above `memory_bytes`, in a temporary file. Many clients can read it at once.

    Raises `SpoolFull` rather than start a file when the quota is full. A file that was started is always finished, so
    that no reply is too long to send.
    """

    def __init__(self, chunks: Iterable[bytes], memory_bytes: int) -> None:
        chunks, is_long = peek(chunks, memory_bytes + 1)
        self.is_in_memory = not is_long
        if self.is_in_memory:
            self._content = memoryview(b"".join(chunks))
            self.size = len(self._content)
        elif reply_files.is_full():
            raise SpoolFull
        else:
            self._file = TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            self._file.writelines(chunks)
            self._file.flush()
            self.size = self._file.tell()
            reply_files.set_size(self, self.size)

    def read_at(self, position: int, size: int) -> bytes | memoryview:
        if self.is_in_memory:
            return self._content[position : position + size]
        return os.pread(self._file.fileno(), min(size, CHUNK_BYTES), position)

    def chunks(self) -> Iterator[bytes]:
        for position in range(0, self.size, CHUNK_BYTES):
            yield bytes(self.read_at(position, CHUNK_BYTES))


class BodyReader:
    """One client's position in a `SpooledBody`, with the methods that Waitress needs of a file."""

    def __init__(self, body: SpooledBody) -> None:
        self.body = body
        self.position = 0

    def read(self, size: int) -> bytes | memoryview:
        chunk = self.body.read_at(self.position, size)
        self.position += len(chunk)
        return chunk

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> None:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self.position, os.SEEK_END: self.body.size}
        self.position = origins[whence] + offset

    def tell(self) -> int:
        return self.position

    def close(self) -> None:
        """Lets go of the body, which is freed with its last reader."""
        vars(self).pop("body", None)
