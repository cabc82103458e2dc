"""An application as the Capacity Scheduler holds it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from scheduler_ui.schedulers.replay.packing import Packed
from scheduler_ui.schedulers.replay.state import Request, Run
from scheduler_ui.schedulers.yarn.replay.nodes import Node
from scheduler_ui.schedulers.yarn.replay.users import User

if TYPE_CHECKING:
    from scheduler_ui.schedulers.yarn.replay.leaf import Leaf


@dataclass(slots=True, eq=False)
class Application:
    """An accepted application. It becomes runnable once `max-parallel-apps` allows, and active once the AM limits do.

    It asks for one kind of container at a time: first its master, and then the tasks of each stage.
    """

    run: Run
    leaf: "Leaf"
    user: User
    rank: tuple[int, int]  # Its place in a FIFO queue: by priority, and then by age.
    master_size: Packed  # 0 if it has no master.
    request: Request = field(init=False)  # What it asked for last.
    size: Packed = 0  # Of each container of that request.
    used: Packed = 0  # With reservations.
    memory: int = 0  # Of that. A fair queue orders its applications by it.
    reserved: list[Node] = field(default_factory=list)  # Never more than it has pending.
    is_runnable: bool = False
    is_active: bool = False
    is_asking: bool = False  # Whether it has pending containers.
    makes_user_active: bool = False

    def __lt__(self, other: "Application") -> bool:
        return self.rank < other.rank
