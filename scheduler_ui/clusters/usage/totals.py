"""A table of totals, with a row for each key and a column for each measure, and how it is summed and stored.

A key is a queue, user, type, tag or job. Amounts are whole numbers, held as floats because a large cluster's
byte-seconds do not fit in 64 bits.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from scheduler_ui.clusters.usage.packing import pack, unpack

# The names of the measures. They are stored, so they never change.
SUBMITTED = "submitted"  # The number of applications.
PARTLY_SEEN = "partly seen"  # How many of those may have used more than we know.
USED = "used:"  # Followed by a resource: its resource-seconds.
UNSEEN = "unseen:"  # Followed by a resource: how much of its use lies in time that was not seen.
WAITED = "waited:"  # Followed by a reason: the seconds of waiting.

Array = NDArray[Any]
NO_WAITS = np.zeros(0, np.uint32)


class StoredTotals(Struct):
    """`Totals` as they are stored. All numbers are little-endian."""

    keys: list[str]
    measures: list[str]
    amounts: bytes  # 64-bit floats: the first measure for every key, then the second, and so on.
    wait_rows: bytes  # Unsigned 32-bit integers, as are the waits.
    waits: bytes


@dataclass
class Totals:
    """The amounts of some keys, and the single waits that percentiles need. A key may have several rows."""

    keys: list[str]
    measures: list[str]
    amounts: Array
    wait_rows: Array  # For each of `waits`, the row that it belongs to.
    waits: Array  # The seconds from submission to start of each application that started.

    @classmethod
    def unpack(cls, packed: bytes | memoryview) -> "Totals":
        stored = unpack(packed, StoredTotals)
        amounts = np.frombuffer(stored.amounts, "<f8").reshape(len(stored.measures), len(stored.keys)).T
        wait_rows = np.frombuffer(stored.wait_rows, "<u4")
        return cls(stored.keys, stored.measures, amounts, wait_rows, np.frombuffer(stored.waits, "<u4"))

    def pack(self) -> bytes:
        order = np.lexsort((self.waits, self.wait_rows))  # Sorted numbers compress better.
        amounts = self.amounts.T.astype("<f8").tobytes()
        wait_rows = self.wait_rows[order].astype("<u4").tobytes()
        waits = self.waits[order].astype("<u4").tobytes()
        return pack(StoredTotals(self.keys, self.measures, amounts, wait_rows, waits))

    def column(self, measure: str) -> Array:
        """Returns each row's amount of one measure."""
        if measure not in self.measures:
            return np.zeros(len(self.keys))
        return self.amounts[:, self.measures.index(measure)]

    def by_key(self, measures: list[str]) -> dict[str, float]:
        """Returns each key's sum of these measures. Each key must have only one row."""
        sums = sum(map(self.column, measures), np.zeros(len(self.keys)))
        return dict(zip(self.keys, sums.tolist(), strict=True))

    def only(self, *prefixes: str) -> "Totals":
        """Returns the measures that have one of these prefixes, without the single waits."""
        columns = [column for column, measure in enumerate(self.measures) if measure.startswith(prefixes)]
        measures = [self.measures[column] for column in columns]
        return Totals(self.keys, measures, self.amounts[:, columns], NO_WAITS, NO_WAITS)

    def without_waits(self) -> "Totals":
        return Totals(self.keys, self.measures, self.amounts, NO_WAITS, NO_WAITS)

    def negated(self) -> "Totals":
        return replace(self, amounts=-self.amounts)

    def waits_by_row(self) -> list[Array]:
        """Returns each row's waits, shortest first."""
        # With the row in the high bits and the wait in the low ones, a single sort orders both.
        rows_and_waits = (self.wait_rows.astype(np.int64) << 32) | self.waits
        rows_and_waits.sort()
        waits = rows_and_waits.astype(np.uint32)
        edges = np.searchsorted(rows_and_waits, np.arange(len(self.keys) + 1) << 32).tolist()
        return [waits[edges[row] : edges[row + 1]] for row in range(len(self.keys))]


def add_up(parts: Sequence[Totals]) -> Totals:
    """Returns the sum of these tables, with one row for each key."""
    keys, rows = _number(list(chain.from_iterable(part.keys for part in parts)))
    measures = sorted({measure for part in parts for measure in part.measures})
    columns = np.zeros((len(measures), len(keys)))
    wait_rows = [np.zeros(0, int)]
    waits = [NO_WAITS]
    first = 0
    for part in parts:
        own_rows = rows[first : first + len(part.keys)]
        first += len(part.keys)
        for measure, amounts in zip(part.measures, part.amounts.T, strict=True):
            np.add.at(columns[measures.index(measure)], own_rows, amounts)
        wait_rows.append(own_rows.take(part.wait_rows))
        waits.append(part.waits)
    return Totals(keys, measures, columns.T, np.concatenate(wait_rows), np.concatenate(waits))


def _number(keys: list[str]) -> tuple[list[str], Array]:
    """Returns the distinct keys, and for each of `keys` its position among those."""
    positions: dict[str, int] = defaultdict(count().__next__)  # A new key gets the next number.
    numbers = np.fromiter(map(positions.__getitem__, keys), int, len(keys))
    return list(positions), numbers


def with_prefix(prefix: str, measures: list[str]) -> dict[str, int]:
    """Returns the column of each measure that has this prefix, by the rest of its name."""
    return {name.removeprefix(prefix): column for column, name in enumerate(measures) if name.startswith(prefix)}
