"""Limits the disk and memory that one web process fills with uploads and replies for slow clients."""

import weakref

from django.conf import settings


class Quota:
    """Adds up the bytes that some objects hold. An object stops counting when it is freed."""

    def __init__(self, limit_bytes: int) -> None:
        self.limit_bytes = limit_bytes
        self._sizes_by_id: dict[int, int] = {}  # A WeakKeyDictionary is not safe to read while threads change it.

    def set_size(self, holder: object, size: int) -> None:
        if id(holder) not in self._sizes_by_id:
            weakref.finalize(holder, self._sizes_by_id.pop, id(holder), None)
        self._sizes_by_id[id(holder)] = size

    def release(self, holder: object) -> None:
        self._sizes_by_id.pop(id(holder), None)

    def used_fraction(self) -> float:
        return sum(self._sizes_by_id.copy().values()) / self.limit_bytes

    def is_full(self) -> bool:
        return self.used_fraction() >= 1


upload_files = Quota(2 << 30)
reply_files = Quota(1 << 30)
reply_memory = Quota(settings.GZIP_CACHE_BYTES + (128 << 20))  # The cached replies count too.
