"""Real ResourceManagers, and stand-ins for the faults that those cannot make on demand."""

import gzip
import json
import tempfile
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

from scheduler_ui.schedulers.live import Credentials
from scheduler_ui.schedulers.yarn.live.client import YarnClient
from tests.support.factories import yarn_config
from tests.support.real import eventually, scheduler

RELEASES = ["3.5.0", "3.3.6"]
MUTABLE = {"yarn.scheduler.configuration.store.class": "memory"}
RECORDED = Path(__file__).parents[1] / "schedulers" / "yarn" / "live" / "recorded"


@contextmanager
def resource_manager(queues=None, site=None, release="3.5.0", port=None, environment=None, **counts):
    """Runs a real ResourceManager, and yields its address. `counts` may set nodes, apps, finished and churn."""
    options = [part for name, count in counts.items() for part in (f"--{name}", count)]
    options += [part for key, value in (site or {}).items() for part in ("--set", f"{key}={value}")]
    with tempfile.NamedTemporaryFile("w") as config:
        if queues:
            config.write(yarn_config(queues))
            config.flush()
            options += ["--config", config.name]
        with scheduler("yarn", *options, port=port, HADOOP_VERSION=release, **(environment or {})) as url:
            yield url


def ask(url, path, method="GET", user="admin", **options):
    """Sends a request straight to the ResourceManager, for a path below `/ws/v1/cluster/`."""
    address = httpx.URL(f"{url}/ws/v1/cluster/{path}").copy_add_param("user.name", user)
    options |= {"headers": {"Accept": "application/json"}, "timeout": 120, "verify": False}  # Spares loading CAs.
    return httpx.request(method, address, trust_env=False, **options)


def apps_in(body):
    return json.loads(body)["apps"].get("app", [])


def submit(url, queue, user="ana", memory=2048, label="", tags=()):
    """Submits an application and returns its id. Its AM gets a container if it can, and never starts.

    With a tag such as `asks:3x4096:gpu` the AM does start, and asks for that many containers of that size and label.
    """
    app = ask(url, "apps/new-application", "POST", user).json()["application-id"]
    body = {
        "application-id": app,
        "application-name": f"job of {user}",
        "application-type": "Custom",
        "application-tags": {"tag": list(tags)},
        "queue": queue,
        "am-container-spec": {},
        "am-container-node-label-expression": label,
        "resource": {"memory": memory, "vCores": 1},
    }
    ask(url, "apps", "POST", user, json=body).raise_for_status()
    eventually(lambda: "resourceInfo" in ask(url, f"apps/{app}").json()["app"])
    return app


def start(url, queue, **options):
    """Submits an application, waits until its AM has a container, and returns its id."""
    app = submit(url, queue, **options)
    eventually(lambda: ask(url, f"apps/{app}").json()["app"]["runningContainers"] > 0)
    return app


def add_label(url, label, nodes, is_exclusive=True):
    """Creates a node label, and puts it on the nodes with these numbers."""
    info = {"name": label, "exclusivity": is_exclusive}
    ask(url, "add-node-labels", "POST", json={"nodeLabelInfo": [info]}).raise_for_status()
    for node in nodes:
        ask(url, f"nodes/node-{node}:8041/replace-labels?labels={label}", "POST").raise_for_status()


def kill(url, app):
    eventually(lambda: ask(url, f"apps/{app}/state", "PUT", json={"state": "KILLED"}).status_code == 200)


def poll(*urls, credentials=None, state=None, known=None):
    with closing(YarnClient(urls, credentials or Credentials())) as client:
        return client.poll(state or {}, known or {})


@contextmanager
def stand_in(answer, tls=None):
    """Runs an HTTP server and yields it. `answer(request)` returns (status, body[, headers]), or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.server.requests.append(self)
            if reply := answer(self):
                status, body, headers = (*reply, {})[:3]
                self.send_response(status)
                usual_headers = {"Content-Type": "application/json", "Content-Length": len(body)}
                for name, value in (usual_headers | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        do_GET = do_PUT = respond

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.requests = []
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def recording(release):
    """Returns the replies that record.py saved from this release of Hadoop, by path."""
    saved = json.loads(gzip.decompress((RECORDED / f"{release}.json.gz").read_bytes()))
    return {path: body.encode() for path, body in saved.items()}


def replay(bodies):
    """Returns a stand-in that serves `bodies` by path. It ignores parameters, and follows changes to `bodies`."""

    def answer(request):
        path = request.path.partition("?")[0].removeprefix("/ws/v1/cluster").lstrip("/")
        return (200, bodies[path]) if path in bodies else (404, b"{}")

    return stand_in(answer)


@contextmanager
def gateway(bodies, root="/ws/v1/cluster", drops_queries=False):
    """Like `replay`, but it serves the API below `root`, filters applications and finds them by id.

    The server's `faults` maps a path to the reply that is sent in its place.
    """

    def find_apps(params):
        begin = int(params.get("finishedTimeBegin", 0))
        end = int(params.get("finishedTimeEnd", 2**63))
        apps = [app for app in apps_in(bodies["apps"]) if begin <= app["finishedTime"] <= end]
        return [app for app in apps if app["state"] in params.get("states", app["state"]).split(",")]

    def answer(request):
        url = httpx.URL(request.path)
        path = "conf" if url.path == "/conf" else url.path.removeprefix(f"{root}/")
        if path in request.server.faults:
            return request.server.faults[path]
        if path == "apps":
            return 200, compact({"apps": {"app": find_apps({} if drops_queries else url.params)}})
        for app in find_apps({}):
            if path == f"apps/{app['id']}":
                return 200, compact({"app": app})
        if path.startswith("apps/"):
            return 404, remote_exception("not found")
        return (200, bodies[path]) if path in bodies else (404, b"<html>", {"Content-Type": "text/html"})

    with stand_in(answer) as server:
        server.faults = {}
        yield server


def compact(value):
    return json.dumps(value, separators=(",", ":")).encode()


def remote_exception(message):
    return compact({"RemoteException": {"message": message}})
