from hypothesis import given, settings
from hypothesis import strategies as st

from scheduler_ui.schedulers.replay.packing import Packing

NAMES = ("memory", "cores", "gpus")
amounts = st.fixed_dictionaries(dict.fromkeys(NAMES, st.integers(0, 5) | st.integers(0, 2**63)))


@settings(max_examples=50)
@given(amounts, amounts, st.integers(0, 1000))
def test_packed_amounts_behave_as_each_resource_does(size, room, at_most):
    packing = Packing(NAMES)
    packed = packing.pack(size), packing.pack(room)

    assert packing.fits(*packed) == all(size[name] <= room[name] for name in NAMES)
    assert packing.unpack(packing.smallest(*packed)) == {name: min(size[name], room[name]) for name in NAMES}
    counts = [room[name] // size[name] for name in NAMES if size[name]]
    assert packing.count_fitting(*packed, at_most) == min([at_most, *counts])
