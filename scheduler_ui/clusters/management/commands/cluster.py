"""`scheduler-ui cluster`: adds, lists and syncs clusters, and gives them access to Kubernetes."""

import os
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from rich.console import Console

from scheduler_ui.cli.base import ProductCommand, read_text
from scheduler_ui.cli.terminal import escape_controls
from scheduler_ui.clusters import setup
from scheduler_ui.clusters.changes import drafts, running_config
from scheduler_ui.clusters.management.helpers import cluster_named, sync_with_spinner
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.permissions import COMMAND_LINE
from scheduler_ui.clusters.sync.recompute import recompute
from scheduler_ui.schedulers.files import read_site
from scheduler_ui.schedulers.live import Credentials
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.writer import DEFAULT_NAMESPACE

FINDINGS_SHOWN = 5  # Enough to tell a wrong file. The overview has them all.
LIVE_OPTIONS = ("allow_apply", "user", "ca", "principal", "keytab", "kubeconfig", "namespace")


def add_kubernetes_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("access to a YuniKorn's ConfigMaps", "Either option switches it on.")
    group.add_argument("--kubeconfig", metavar="FILE", help="by default $KUBECONFIG, or the pod's service account")
    group.add_argument("--namespace", default="", help=f"where YuniKorn runs; by default {DEFAULT_NAMESPACE}")


def kubeconfig_path(given: str | None) -> str:
    """Returns the absolute path of a kubeconfig that can be read, or "" if none was given."""
    if not given:
        return ""
    if not Path(given).is_file():
        raise CommandError(f"There is no file {given}. Every sync reads the kubeconfig, so it must stay in place.")
    return str(Path(given).absolute())


class Command(ProductCommand):
    help = "Adds, lists and syncs clusters."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        self.add_cluster_arguments(actions.add_parser("add", help="a planned cluster, or with --url a live one"))
        actions.add_parser("list", help="every cluster and its state")
        actions.add_parser("sync", help="one sync, now").add_argument("name")
        kubernetes = actions.add_parser("kubernetes", help="gives a live YuniKorn access to its ConfigMaps")
        kubernetes.add_argument("name")
        add_kubernetes_arguments(kubernetes)

    def add_cluster_arguments(self, add: ArgumentParser) -> None:
        add.add_argument("name")
        add.add_argument("--config", metavar="FILE", help="for a live cluster, needed only if it hides its config")
        add.add_argument("--require-approval", action="store_true", help="a second operator must approve each change")
        planned = add.add_argument_group("a planned cluster")
        planned.add_argument("--resources", action="append", default=[], help="such as memory-mb=32000,vcores=32")
        planned.add_argument("--site", metavar="FILE", help="yarn-site.xml")
        planned.add_argument(
            "--release", default="", help="the scheduler's version, such as 3.3.6; by default the latest"
        )
        live = add.add_argument_group(
            "a live cluster", "Secrets come from $SCHEDULER_UI_CLUSTER_PASSWORD or $SCHEDULER_UI_CLUSTER_TOKEN."
        )
        live.add_argument("--url", action="append", default=[], help="repeat it for a standby")
        live.add_argument("--allow-apply", action="store_true", help="without it, we never change the cluster")
        live.add_argument("--sync-seconds", type=int, default=Cluster().sync_seconds, help="the time between syncs")
        live.add_argument("--user", default="", help="for simple auth, or with a password for Basic auth")
        live.add_argument("--ca", metavar="FILE", help="a private CA's certificate")
        live.add_argument("--principal", default="", help="for Kerberos")
        live.add_argument("--keytab", metavar="FILE")
        add_kubernetes_arguments(add)

    def handle(self, *, action: str, **options: Any) -> None:
        if action == "list":
            clusters = list(Cluster.objects.order_by("name"))
        elif action == "sync":
            clusters = [self.refresh(cluster_named(options["name"]))]
        elif action == "kubernetes":
            clusters = [self.give_kubernetes_access(**options)]
        else:
            add = self.add_live if options["url"] else self.add_planned
            clusters = [add(**options)]
        for cluster in clusters:
            self.describe(cluster)

    def add_planned(
        self, name: str, config: str, resources: list[str], site: str, release: str, **options: Any
    ) -> Cluster:
        if not (config and resources):
            raise CommandError("Give --url for a live cluster, or --config and --resources for a planned one.")
        for option in LIVE_OPTIONS:
            if options[option]:
                raise CommandError(f"--{option.replace('_', '-')} is for a live cluster. Drop it, or give --url.")
        settings = read_site(read_text(site)) if site else {}
        text = read_text(config)
        fields = {"require_approval": options["require_approval"]}
        cluster = setup.add_planned(name, text, resources, settings, COMMAND_LINE, release, self.note, **fields)
        return self.refresh(cluster)

    def add_live(self, name: str, url: list[str], config: str, **options: Any) -> Cluster:
        if options["resources"] or options["site"] or options["release"]:
            raise CommandError(
                "A live cluster reports its own size, settings and release. Drop --resources, --site and --release."
            )
        if options["principal"] and not options["keytab"]:
            raise CommandError("A principal signs in with a keytab. Give --keytab too.")
        credentials = Credentials(
            user=options["user"],
            password=os.environ.get("SCHEDULER_UI_CLUSTER_PASSWORD", ""),
            token=os.environ.get("SCHEDULER_UI_CLUSTER_TOKEN", ""),
            principal=options["principal"],
            keytab=str(Path(options["keytab"]).absolute()) if options["keytab"] else "",
            ca_certificate=read_text(options["ca"]) if options["ca"] else "",
        )
        text = read_text(config) if config else None
        fields = {field: options[field] for field in ("allow_apply", "require_approval", "sync_seconds")}
        if options["kubeconfig"] or options["namespace"]:
            fields["kubeconfig"] = kubeconfig_path(options["kubeconfig"])
            fields["namespace"] = options["namespace"] or DEFAULT_NAMESPACE
        cluster = setup.add_live(name, url, credentials, COMMAND_LINE, **fields)
        try:
            running = text and drafts.read_config(cluster, text, self.note)
            self.refresh(cluster)
        except BaseException:
            cluster.delete()  # So that the same command can be tried again.
            raise
        for problem in setup.check_addresses(cluster.kind, cluster.urls, credentials):
            self.note(f"warning: {problem}")
        if running:
            self.record_own_file(cluster, running, config)
        return cluster

    def give_kubernetes_access(self, name: str, namespace: str, kubeconfig: str | None, **options: Any) -> Cluster:
        """Keeps what the cluster has for an option that is left out. `--kubeconfig ""` forgets the file."""
        cluster = cluster_named(name)
        path = cluster.kubeconfig if kubeconfig is None else kubeconfig_path(kubeconfig)
        setup.set_kubernetes_access(cluster, namespace or cluster.namespace or DEFAULT_NAMESPACE, path, COMMAND_LINE)
        return self.refresh(cluster)

    def record_own_file(self, cluster: Cluster, text: str, path: str) -> None:
        """Takes the user's file for the running config, unless the scheduler reports other settings."""
        try:
            running_config.record_config(cluster, text, COMMAND_LINE)
        except UnusableInput as error:
            self.note(f"{path} was not used. {error}")
            return
        recompute(cluster)
        for finding in cluster.findings[:FINDINGS_SHOWN]:
            self.note(f"{finding.level}: {finding.message}")

    def refresh(self, cluster: Cluster) -> Cluster:
        """Syncs a live cluster, or computes a planned one's queues."""
        if cluster.is_live:
            sync_with_spinner(cluster)
        else:
            with Console(stderr=True).status(f"Computing {cluster}"):
                recompute(cluster)
        return cluster

    def describe(self, cluster: Cluster) -> None:
        kind = f"{'live' if cluster.is_live else 'planned'} {cluster.scheduler.title}"
        counts = f"{cluster.queues.present().count():,} queues, {cluster.applications.count():,} applications"
        self.stdout.write(escape_controls(f"{cluster}: {kind}, {counts}. {cluster.sync_error}".strip()))
        if cluster.access_warning:
            self.note(f"warning: {cluster.access_warning}")
        elif cluster.scheduler.uses_kubernetes and cluster.allow_apply and not cluster.writable:
            advice = f"See `scheduler-ui cluster kubernetes {cluster} --help`."
            self.note(f"warning: Applying drafts needs access to Kubernetes. {advice}")
        if cluster.config_owner:
            self.note(f"warning: {cluster.config_owner}")

    def note(self, line: str) -> None:
        """Prints a line on standard error. It may quote a file or a scheduler."""
        self.stderr.write(escape_controls(line))
