"""Finds the scheduler's config in an uploaded file, and leaves out everything else, such as passwords."""

from collections.abc import Callable
from contextlib import suppress

from scheduler_ui.schedulers import all_schedulers, get_scheduler
from scheduler_ui.schedulers.files.secrets import REDACTED, has_comments, redact_comments
from scheduler_ui.schedulers.files.templates import STATEMENTS, VALUES, require_rendered
from scheduler_ui.schedulers.files.text import normalize
from scheduler_ui.schedulers.findings import UnusableLine, format_count
from scheduler_ui.schedulers.model import FoundConfig, NoConfigFound, TextOrProperties, UnusableInput


def find_config(
    text: str,
    current: TextOrProperties | None = None,
    scheduler: str | None = None,
    notify: Callable[[str], None] | None = None,
) -> FoundConfig:
    """Returns the config that a file holds, and nothing else from the file. Raises `UnusableInput` if it has none.

    The scheduler's own file comes back unchanged, even with a typo. A fragment is laid over the `current` config.
    `scheduler` names the kind of config that the caller needs. `notify` gets a message if part of the scheduler's
    file is left out, or if the stock config is assumed.
    """
    text = normalize(text)
    current_text = current if isinstance(current, str) else ""
    try:
        found = _find_own_file(text) or _find_in_wrapper(text, scheduler)
        owner = get_scheduler(found.scheduler)
        if scheduler and scheduler != owner.name:
            raise UnusableInput(
                f"This is a {owner.title} config, and a {get_scheduler(scheduler).title} one is needed."
            )
        require_rendered(found.text, STATEMENTS, current_text)  # Extracting the config may drop these.
        kept = owner.extract_config(found, current)
    except (UnusableLine, NoConfigFound):
        require_rendered(text)  # If so, that is the cause.
        raise
    require_rendered(kept.text, VALUES, current_text)
    kept = kept._replace(text=redact_comments(kept.text), site=owner.used_site_settings(kept.site))
    if notify and kept.stock and current is None:
        notify(f"This file lists no queues, so it is laid over the stock {owner.title} config.")
    if notify and found.text and kept.text != found.text and (omissions := _list_omissions(found, kept)):
        notify(f"Only the scheduler's config is kept. Left out: {', '.join(omissions)}.")
    return kept


def read_site(text: str) -> dict[str, str]:
    """Returns the site settings that we read, from a file in any form that `find_config` takes."""
    text = normalize(text)
    if not text.strip():
        return {}
    require_rendered(text, STATEMENTS)
    for scheduler in all_schedulers():
        site = scheduler.read_site(text)
        if site is not None:
            used = scheduler.used_site_settings(site)
            require_rendered("\n".join(used.values()), VALUES)
            return used
    raise UnusableInput("This file holds no site settings.")


def _list_omissions(given: FoundConfig, kept: FoundConfig) -> list[str]:
    """Describes what the `given` text has and the `kept` one lacks, without any name or value."""
    omissions = []
    if isinstance(kept.lines, dict):  # It was written anew, from its properties.
        read_properties = get_scheduler(kept.scheduler).read_site
        dropped = set(read_properties(given.text) or ()) - set(read_properties(kept.text) or ())
        if dropped:
            omissions.append("1 other property" if len(dropped) == 1 else f"{len(dropped):,} other properties")
        if has_comments(given.text):
            omissions.append("all comments")
        return omissions
    count = kept.text.count(REDACTED) - given.text.count(REDACTED)
    if count > 0:
        secrets = format_count(count, "likely secret")
        omissions.append(f"{secrets} (now {REDACTED})")
    if kept.text.count("\n") < given.text.count("\n") or not omissions:
        omissions.append("the YAML documents after the first")
    return omissions


def _find_own_file(text: str) -> FoundConfig | None:
    """Returns the whole text as the config of the first scheduler that takes it for its own file."""
    for scheduler in all_schedulers():
        if scheduler.is_own_file(text):
            return FoundConfig(scheduler.name, text, lines=0, site={})
    return None


def _find_in_wrapper(text: str, wanted: str | None) -> FoundConfig:
    """Returns the config inside another tool's JSON or YAML file, preferring one for the `wanted` scheduler."""
    from scheduler_ui.schedulers.files.wrappers import Wrapper, choose_config  # An XML file needs no YAML parser.

    wrapper = Wrapper(text)
    if wanted:
        configs = get_scheduler(wanted).find_in_wrapper(wrapper)
        if not configs:
            with suppress(UnusableInput):  # Search for the others' configs only to say what the file is.
                configs = [config for scheduler in all_schedulers() for config in scheduler.find_in_wrapper(wrapper)]
    else:
        configs = [config for scheduler in all_schedulers() for config in scheduler.find_in_wrapper(wrapper)]
    if not configs:
        expected = ", and no ".join(scheduler.config_description for scheduler in all_schedulers())
        raise NoConfigFound(f"This file holds no scheduler config: no {expected}.")
    return choose_config(configs)
