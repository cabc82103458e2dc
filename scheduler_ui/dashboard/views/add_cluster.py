"""The page that adds a cluster: by connecting to a scheduler, by importing a config, or from the examples."""

from functools import partial

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from scheduler_ui.clusters.changes import running_config
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.sync.recompute import recompute
from scheduler_ui.dashboard.demo.examples import add_examples
from scheduler_ui.dashboard.forms.add_cluster import ConnectForm, ImportForm
from scheduler_ui.dashboard.views.base import errors_as_messages, site_view
from scheduler_ui.runtime.concurrent_edits import retry_on_duplicate


@site_view
@retry_on_duplicate
def add_cluster(request: HttpRequest) -> HttpResponse:
    if not request.user.is_superuser:
        raise PermissionDenied("Only admins can add clusters.")
    action = request.POST.get("action")
    connect_form = ConnectForm(request.POST if action in ("test", "connect") else None, auto_id="connect-%s")
    connect_form.fields["name"].required = action != "test"
    import_data = (request.POST, request.FILES) if action == "import" else ()
    import_form = ImportForm(*import_data, notify=partial(messages.warning, request))
    with errors_as_messages(request):
        if action == "test" and connect_form.is_valid():
            _test_connection(request, connect_form)
        elif action == "connect" and connect_form.is_valid():
            return redirect("overview", _connect(request, connect_form))
        elif action == "import" and import_form.is_valid():
            return redirect("queues", _import_config(request, import_form))
        elif action == "examples":
            add_examples()
            return redirect("clusters")
    return render(request, "clusters/add.html", {"connect_form": connect_form, "import_form": import_form})


def _test_connection(request: HttpRequest, form: ConnectForm) -> None:
    """Reports in a message which scheduler answers. The test passes only if every address works."""
    identity = form.identity
    problems = " ".join(form.address_problems)
    if identity is None:
        messages.error(request, f"The test failed. {problems}")
        return
    scheduler = f"{form.instance.scheduler.title} {identity.release}"
    if problems:
        messages.error(request, f"The test failed. {scheduler} answers, but not at every address. {problems}")
    elif identity.writable:
        messages.success(request, f"{scheduler} answers. Drafts can be applied through its API.")
    elif form.instance.namespace:
        messages.success(request, f"{scheduler} answers. The first sync will look for its ConfigMaps.")
    else:
        messages.success(request, f"{scheduler} answers. It takes no config through its API, so you export drafts.")
    if identity.access_warning:
        messages.warning(request, identity.access_warning)


def _connect(request: HttpRequest, form: ConnectForm) -> Cluster:
    """Adds a live cluster, and warns of any address that does not work."""
    with transaction.atomic():
        cluster: Cluster = form.save()
    problems = " ".join(form.address_problems)
    if problems:
        messages.warning(request, f"{cluster} was added, but not every address works. {problems}")
    return cluster


def _import_config(request: HttpRequest, form: ImportForm) -> Cluster:
    """Adds a planned cluster, and computes its queues at once so that the next page shows them."""
    with transaction.atomic():
        cluster: Cluster = form.save()
        running_config.record_config(cluster, form.first_config, request.user)
    recompute(cluster)
    return cluster
