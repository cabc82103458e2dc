"""The page that adds a cluster: by connecting to a scheduler, by importing a config, or from the examples."""

from functools import partial

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from scheduler_ui.clusters import setup
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.sync.recompute import recompute
from scheduler_ui.dashboard.demo.examples import add_examples
from scheduler_ui.dashboard.forms.add_cluster import ConnectForm, ImportForm
from scheduler_ui.dashboard.views.base import errors_as_messages, site_view
from scheduler_ui.schedulers import get_scheduler


@site_view
def add_cluster(request: HttpRequest) -> HttpResponse:
    if not request.user.is_superuser:
        raise PermissionDenied("Only admins can add clusters.")
    action = request.POST.get("action")
    connect_form = ConnectForm(request.POST if action in ("test", "connect") else None, auto_id="connect-%s")
    connect_form.fields["name"].required = action != "test"
    import_form = ImportForm(request.POST, request.FILES) if action == "import" else ImportForm()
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
    urls = form.urls()
    credentials = form.credentials()
    discovery = setup.discover(urls, credentials)
    identity = discovery.identity
    scheduler = f"{get_scheduler(discovery.kind).title} {identity.release}"
    problems = " ".join(setup.check_addresses(discovery.kind, urls, credentials))
    if problems:
        messages.error(request, f"The test failed. {scheduler} answers, but not at every address. {problems}")
    elif identity.writable:
        messages.success(request, f"{scheduler} answers. Drafts can be applied through its API.")
    else:
        messages.success(request, f"{scheduler} answers. It takes no config through its API, so you export drafts.")
    if identity.access_warning:
        messages.warning(request, identity.access_warning)


def _connect(request: HttpRequest, form: ConnectForm) -> Cluster:
    """Adds a live cluster, and warns of any address that does not work."""
    data = form.cleaned_data
    credentials = form.credentials()
    cluster = setup.add_live(data["name"], form.urls(), credentials, request.user, allow_apply=data["allow_apply"])
    problems = " ".join(setup.check_addresses(cluster.kind, cluster.urls, credentials))
    if problems:
        messages.warning(request, f"{cluster} was added, but not every address works. {problems}")
    return cluster


def _import_config(request: HttpRequest, form: ImportForm) -> Cluster:
    """Adds a planned cluster, and computes its queues at once so that the next page shows them."""
    data = form.cleaned_data
    sizes = [form.total_size()]
    notify = partial(messages.warning, request)
    cluster = setup.add_planned(data["name"], data["config"], sizes, {}, request.user, data["release"], notify)
    recompute(cluster)
    return cluster
