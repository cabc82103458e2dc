"""Holds several resources in one integer, so that a replay adds and compares them in one operation."""

from collections.abc import Mapping, Sequence

from scheduler_ui.schedulers.resources import Resources

Packed = int  # Amounts of resources, side by side in one integer. They can be added, and multiplied by a count.

WIDTH = 90  # The bits for each resource, which is enough for the sum of a whole workload.
UNLIMITED = (1 << WIDTH - 1) - 1  # The largest amount. The bit above it is the resource's guard.


class Packing:
    """Gives each resource its place in a `Packed`. The first takes the lowest bits, so alone it is a plain number.

    No amount may be negative. A subtraction that would make one so borrows from its guard bit, which shows what fits.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self.shifts = {name: index * WIDTH for index, name in enumerate(names)}
        self.guards = sum(UNLIMITED + 1 << shift for shift in self.shifts.values())

    def pack(self, resources: Mapping[str, int], missing: int = 0) -> Packed:
        """Packs the resources that have a place. For a limit, pass `UNLIMITED` as the amount of those left out."""
        return sum(resources.get(name, missing) << shift for name, shift in self.shifts.items())

    def unpack(self, packed: Packed) -> Resources:
        return {name: packed >> shift & UNLIMITED for name, shift in self.shifts.items()}

    def fits(self, size: Packed, room: Packed) -> bool:
        """Checks whether there is enough of every resource."""
        guards = self.guards
        return (room + guards - size) & guards == guards

    def count_fitting(self, size: Packed, room: Packed, at_most: int) -> int:
        """Returns how many of one size fit in the room, up to `at_most`."""
        if self.fits(size * at_most, room):
            return at_most
        for shift in self.shifts.values():
            amount = size >> shift & UNLIMITED
            if amount:
                at_most = min(at_most, (room >> shift & UNLIMITED) // amount)
        return at_most

    def smallest(self, one: Packed, other: Packed) -> Packed:
        """Returns the smaller amount of each resource."""
        enough = (one + self.guards - other) & self.guards  # The guards of the resources that `one` has more of.
        from_other = enough - (enough >> WIDTH - 1)  # All the bits below those guards.
        return other & from_other | one & ~from_other
