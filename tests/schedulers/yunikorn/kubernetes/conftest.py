import pytest

from tests.support.kubernetes import Install, kubernetes, wait_until_loaded, yunikorn_in


@pytest.fixture(scope="package")
def server():
    with kubernetes() as started:
        yield started


@pytest.fixture(scope="package")
def shared(server):
    install = Install(server)
    with yunikorn_in(install) as real:
        yield install, real


@pytest.fixture
def install(shared):
    """A stock install: there is no yunikorn-configs, and the scheduler runs its built-in config."""
    install, real = shared
    install.clear()
    install.server.write_kubeconfig(install.kubeconfig, install.new_token())
    real.is_deaf = False
    real.clear()
    wait_until_loaded(install, real)
    return install


@pytest.fixture
def real(shared, install):
    return shared[1]


@pytest.fixture
def connect(mirror, install, real):
    """Makes a live cluster on which changes are allowed, and which has the chart's access to Kubernetes."""
    access = {"namespace": install.namespace, "kubeconfig": str(install.kubeconfig)}
    return lambda **fields: mirror(real.url, allow_apply=True, **access | fields)
