"""Splitting an amount among donors."""

import random

from scheduler_ui.schedulers.amounts import split_in_round_amounts


def test_donors_give_at_least_what_is_needed_and_never_more_than_they_hold():
    chance = random.Random(14)
    cases = [({"x": 5632, "y": 614}, 6090)]
    for _ in range(2000):
        held = {donor: chance.randint(1, 8000) for donor in "abcd"[: chance.randint(1, 4)]}
        cases.append((held, chance.randint(1, sum(held.values()))))
    for held, needed in cases:
        taken = split_in_round_amounts("memory-mb", needed, held, round_up=True)
        assert sum(taken.values()) >= needed
        assert all(0 <= taken[donor] <= held[donor] for donor in held)
