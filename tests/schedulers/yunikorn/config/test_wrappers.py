"""Which of the configs in a file YuniKorn reads."""

import pytest
import yaml

from scheduler_ui.schedulers.files import find_config
from scheduler_ui.schedulers.model import UnusableInput
from tests.schedulers.changes.test_merge import GPU, QUEUES


def test_a_dollar_value_in_a_property_makes_no_template():
    assert find_config(QUEUES.replace("maxapplications: 1", 'properties: {note: "${HOME}"}')).scheduler == "yunikorn"
    with pytest.raises(UnusableInput, match="template"):
        find_config(QUEUES.replace("maxapplications: 1", "submitacl: ${team}"))


def test_the_overriding_config_map_is_the_one_that_is_read():
    def config_map(name, config):
        return yaml.safe_dump({"kind": "ConfigMap", "metadata": {"name": name}, "data": {"queues.yaml": config}})

    both = "---\n".join([config_map("yunikorn-defaults", QUEUES), config_map("yunikorn-configs", QUEUES + GPU)])
    assert find_config(both).text == QUEUES + GPU


def test_a_config_beside_the_helm_value_is_never_read():
    values = yaml.safe_dump({"yunikornDefaults": {"log.level": "INFO"}, "config": {"queues.yaml": QUEUES}})
    assert [warning.code for warning in find_config(values).warnings] == ["unread-config"]
