"""Writes a config as a file for a cluster, and compares two configs."""

from scheduler_ui.schedulers.base import Export
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.yarn.config.parsing import XmlDocument, parse, write_lines, write_xml

REFRESH = "yarn rmadmin -refreshQueues"


def export(config: str, form: str) -> Export:
    """Returns the config as `xml` or as `properties`. Text that already has that form keeps its layout."""
    document = parse(config)
    is_xml = isinstance(document, XmlDocument)
    if form == "xml":
        text = config.lstrip() if is_xml else write_xml(document.properties)
        return Export("capacity-scheduler.xml", text, f'cp capacity-scheduler.xml "$HADOOP_CONF_DIR" && {REFRESH}')
    if form == "properties":
        text = write_lines(document.properties) if is_xml else config
        return Export("capacity-scheduler.properties", text, f"{REFRESH}  # once your cluster manager has deployed it")
    raise UnusableInput(f"A YARN config exports as xml or properties, not as {form}.")


def same_config(one: str, other: str) -> bool:
    """Checks whether two configs set the same properties, whatever their layout."""
    return parse(one).properties == parse(other).properties
