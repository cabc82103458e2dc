"""A cluster behind a site's API, for `plan` and `apply` with `--server`."""

from datetime import datetime
from urllib.parse import quote

from msgspec import Struct

from scheduler_ui.cli.site_client import NotFound, SiteClient
from scheduler_ui.cli.target import Basis, CommandFailed, Plan, Progress


class Numbered(Struct):
    number: int


class Named(Struct):
    name: str


class RemoteTarget:
    """Each request is safe to send twice, which `SiteClient` does if a reply is lost."""

    def __init__(self, site: SiteClient, name: str) -> None:
        self.site = site
        self.cluster = f"api/v1/clusters/{quote(name, safe='')}"

    def basis(self) -> Basis:
        try:
            return self.site.get(f"{self.cluster}/plan/", Basis)
        except NotFound:
            self.site.get(f"{self.cluster}/", Named)  # If the address or the name is wrong, this says so.
            raise CommandFailed("This site runs an older Scheduler UI, which takes no --server. Upgrade it.") from None

    def plan(self, config: str, base: int | None) -> Plan:
        return self.site.post(f"{self.cluster}/plan/", {"config": config, "base": base}, Plan)

    def propose(self, config: str, base: int | None, note: str) -> int:
        proposal = {"config": config, "base": base, "note": note, "reuse": True}
        return self.site.post(f"{self.cluster}/versions/", proposal, Numbered).number

    def progress(self, number: int) -> Progress:
        return self.site.get(f"{self.cluster}/versions/{number}/progress/", Progress)

    def ask_for_approval(self, number: int, digest: str) -> None:
        self.site.post(f"{self.cluster}/versions/{number}/ask-approval/", {"digest": digest}, Numbered)

    def apply(self, number: int, digest: str, at: datetime | None, until: datetime | None) -> None:
        review = {"digest": digest, "at": at, "until": until}
        self.site.post(f"{self.cluster}/versions/{number}/apply/", review, Numbered)

    def cancel(self, number: int) -> None:
        self.site.send("POST", f"{self.cluster}/versions/{number}/cancel/")
