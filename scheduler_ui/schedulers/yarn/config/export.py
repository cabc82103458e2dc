"""Writes a config as a file for a cluster, and compares two configs."""

from collections.abc import Mapping

from scheduler_ui.schedulers.base import Export
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.yarn.config.parsing import XmlDocument, parse, write_lines, write_xml

STORE_KEY = "yarn.scheduler.configuration.store.class"
EVERYWHERE = "every ResourceManager, standbys too, or a failover reverts the change"
REFRESH = "yarn rmadmin -refreshQueues"
RELOAD_STORE = "yarn schedulerconf -format"  # Empties a mutable store, fills it from the file, and refreshes.


def export(config: str, form: str, site: Mapping[str, str] = {}) -> Export:
    """Returns the config as `xml` or as `properties`. Text that already has that form keeps its layout."""
    document = parse(config)
    is_xml = isinstance(document, XmlDocument)
    load = describe_loading(site)
    if form == "xml":
        text = config.lstrip() if is_xml else write_xml(document.properties)
        rollout = f'# On {EVERYWHERE}:\ncp capacity-scheduler.xml "$HADOOP_CONF_DIR"\n{load}'
        return Export("capacity-scheduler.xml", text, rollout)
    if form == "properties":
        text = write_lines(document.properties) if is_xml else config
        rollout = f"# Have your cluster manager deploy it to {EVERYWHERE}.\n{load}"
        return Export("capacity-scheduler.properties", text, rollout)
    raise UnusableInput(f"A YARN config exports as xml or properties, not as {form}.")


def describe_loading(site: Mapping[str, str]) -> str:
    """Returns the shell lines that make a ResourceManager with these site settings load its config file."""
    if STORE_KEY not in site:
        return f"# Then, once. If this is refused because the store is mutable, run `{RELOAD_STORE}`:\n{REFRESH}"
    if site[STORE_KEY] == "file":
        return f"# Then, once:\n{REFRESH}"
    return f"# Then, once. The store is mutable, so replace all that it holds with the file:\n{RELOAD_STORE}"


def same_config(one: str, other: str) -> bool:
    """Checks whether two configs set the same properties, whatever their layout."""
    return parse(one).properties == parse(other).properties
