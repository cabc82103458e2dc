"""Finds the scheduler's config in an uploaded file, and leaves out everything else, such as passwords."""

from contextlib import suppress

from scheduler_ui.schedulers import all_schedulers, get_scheduler
from scheduler_ui.schedulers.files.text import normalize
from scheduler_ui.schedulers.model import FoundConfig, NoConfigFound, TextOrProperties, UnusableInput


def find_config(text: str, current: TextOrProperties | None = None, scheduler: str | None = None) -> FoundConfig:
    """Returns the config that a file holds, and nothing else from the file. Raises `UnusableInput` if it has none.

    The scheduler's own file comes back unchanged, even with a typo. A fragment is laid over the `current` config.
    `scheduler` names the kind of config that the caller needs.
    """
    text = normalize(text)
    found = _find_own_file(text) or _find_in_wrapper(text, scheduler)
    owner = get_scheduler(found.scheduler)
    if scheduler and scheduler != owner.name:
        raise UnusableInput(f"This is a {owner.title} config, and a {get_scheduler(scheduler).title} one is needed.")
    found = owner.extract_config(found, current)
    return found._replace(site=owner.used_site_settings(found.site))


def read_site(text: str) -> dict[str, str]:
    """Returns the site settings that we read, from a file in any form that `find_config` takes."""
    text = normalize(text)
    if not text.strip():
        return {}
    for scheduler in all_schedulers():
        site = scheduler.read_site(text)
        if site is not None:
            return scheduler.used_site_settings(site)
    raise UnusableInput("This file holds no site settings.")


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
