"""Turns what is seen of a trouble into episodes, so that one which comes and goes is told once."""

from collections.abc import Collection
from datetime import datetime, timedelta

from scheduler_ui.clusters.models.receiver import Episode, Episodes

CALM = timedelta(minutes=2)  # An episode is over once its trouble has been gone for this long.


def follow(episodes: Episodes, subjects: Collection[str], now: datetime) -> Episodes:
    """Returns the episodes, given that just these subjects have the trouble now. An untold one ends at any break."""
    followed = {}
    for subject in subjects:
        episode = episodes.get(subject, Episode(since=now))
        followed[subject] = Episode(min(episode.since, now), episode.is_told)  # The clock may have been set back.
    for subject, episode in episodes.items():
        if episode.is_told and subject not in followed:
            followed[subject] = Episode(episode.since, is_told=True, calm_since=min(episode.calm_since or now, now))
    return followed


def begun(episodes: Episodes, patience: timedelta, now: datetime) -> list[str]:
    """Returns the subjects whose trouble has lasted long enough, and has not been told."""
    untold = {subject: episode for subject, episode in episodes.items() if not episode.is_told}
    return sorted(subject for subject, episode in untold.items() if now - episode.since >= patience)


def ended(episodes: Episodes, now: datetime) -> list[str]:
    """Returns the subjects whose trouble was told, and is over."""
    return sorted(subject for subject, episode in episodes.items() if now - (episode.calm_since or now) >= CALM)
