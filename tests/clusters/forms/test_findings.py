"""A finding is put on the fields that it is about."""

from django.http import QueryDict

from scheduler_ui.clusters.forms.config import QueueForm
from scheduler_ui.clusters.forms.findings import refuse_findings
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.schedulers.model import Finding
from tests.support.factories import TWO_TEAMS


def test_a_folded_finding_is_an_error_on_the_field_of_each_of_its_queues():
    form = QueueForm(Cluster(kind="yarn"), TWO_TEAMS, "root", {}, QueryDict())
    assert form.is_valid()
    finding = Finding("error", "Too low.", queue="root.etl", setting="capacity", queues=["root.etl", "root.ml"])
    refuse_findings(form, [finding])
    assert list(form.errors) == ["root.etl capacity", "root.ml capacity"]
