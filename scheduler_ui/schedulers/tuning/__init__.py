"""Searches for the few edits of a config that cut the delay of a workload most. Start at `search.tune`.

- A *candidate* is a setting that the search may change, and a *step* is one with how far to take it.
- A *plan* is a list of steps, which makes one config. A *move* is what one *round* adds to a plan, or changes in it.
- A *trial* is one replay of a plan, and its *score* is the mean of several trials with different ties.
- A *hold* is what kept some applications waiting. It gives each candidate a *guess* at its gain.
- A plan is *harmful* if some queue's mean delay rises by more than is allowed.
"""
