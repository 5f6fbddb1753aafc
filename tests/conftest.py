import fcntl
import gc
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from django.test import Client
from django.utils import translation
from hypothesis import settings as hypothesis_settings

from apps.accounts import services as accounts
from apps.accounts.models import User
from apps.core import crypto
from apps.core.access import SYSTEM
from tests.support import parts
from tests.support.api import Api
from tests.support.forgetting import forget_rules, forget_settings
from tests.support.hub import PASSWORD, Hub
from tests.support.tools import TOOLS

ROOT = Path(__file__).parent.parent
NODE_PACKAGES = [
    "@modelcontextprotocol/server-filesystem@2026.8.31",
    "skills@1.5.18",
    "axe-core@4.14.1",
]
NEXT_FIXTURES = pytest.StashKey()

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if parts.PRODUCTION:
        config.hook.pytest_deselected(items=[item for item in items if _is_the_same_on_both(item)])
        items[:] = [item for item in items if not _is_the_same_on_both(item)]
    # The slowest first, so that no worker is left with one when the others have finished.
    items.sort(key=lambda item: [name not in item.fixturenames for name in ("make_hub", "hub")])


def _is_the_same_on_both(item):
    has_storage = {"db", "transactional_db", "django_db_setup", "hub", "make_hub"}
    uses_one = has_storage & set(item.fixturenames) or item.get_closest_marker("django_db")
    return bool(item.get_closest_marker("once")) or not uses_one


def pytest_collection_finish():
    gc.freeze()


def pytest_runtest_setup(item):
    wanted = [name for marker in item.iter_markers("needs") for name in marker.args]
    if missing := parts.missing(wanted):
        pytest.skip("; ".join(missing))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    item.stash[NEXT_FIXTURES] = nextitem.fixturenames if nextitem else []


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("WISHUB_TEST_NO_SKIPS"):
        report.outcome = "failed"
    return report


# In this process, through Django's test client.


@pytest.fixture(autouse=True)
def english():
    """A page's language stays active on this thread after its request."""
    translation.deactivate()


@pytest.fixture(autouse=True)
def unchanged_settings():
    """A setting that an admin changed stays in force after its row is rolled back."""
    yield
    forget_settings()


@pytest.fixture(autouse=True)
def no_rules():
    """A pack's detectors would outlive its rows."""
    yield
    forget_rules()


@pytest.fixture(autouse=True)
def first_keys():
    """Keys that a test has loaded would outlive its database."""
    yield
    crypto.held = None


@pytest.fixture
def admin(db):
    accounts.add_person(actor=SYSTEM, name="admin", roles=["admin"], password=PASSWORD)
    client = Client()

    def send(method, path, content, headers):
        return client.generic(method, path, content, "application/json", headers=headers)

    return Api(send, accounts.issue_key(actor=SYSTEM, person="admin")[1], "admin")


@pytest.fixture
def signed_in(admin, client):
    client.force_login(User.objects.get(username="admin"))
    return client


@pytest.fixture
def agent(admin):
    """An agent with verified tools, at level `confirm`, whose workspace is /work."""
    return admin.new_agent(TOOLS, level="confirm", workspaces=["/work"])


@pytest.fixture
def run(agent):
    return agent.start_run()


# In real processes.


@pytest.fixture(scope="session")
def _shared_hub(tmp_path_factory):
    hub = Hub(tmp_path_factory.mktemp("hub"))
    try:
        hub.add_admin()
        yield hub
    finally:
        hub.close()


@pytest.fixture
def hub(_shared_hub, request):
    """One running hub for all tests. Keep to agents of your own."""
    if _shared_hub.server is None:
        _shared_hub.start()
    yield _shared_hub
    # An idle hub still sweeps, which over a whole run costs more than starting it again.
    if "hub" not in request.node.stash[NEXT_FIXTURES]:
        _shared_hub.stop()
        assert "Traceback" not in _shared_hub.log.read_text(), _shared_hub.log.read_text()


@pytest.fixture
def make_hub(tmp_path_factory):
    """Makes hubs that have no admin and are not started."""
    hubs = []

    def make(**options):
        hubs.append(Hub(tmp_path_factory.mktemp("hub"), **options))
        return hubs[-1]

    yield make
    for hub in hubs:
        hub.close()


@pytest.fixture
def own_hub(make_hub):
    """A running hub that the test may kill and start again."""
    hub = make_hub()
    hub.add_admin()
    hub.start()
    return hub


@pytest.fixture(scope="session")
def node_modules():
    folder = ROOT / ".cache" / "node"
    folder.mkdir(parents=True, exist_ok=True)
    installed = folder / "installed.txt"
    with open(folder / "install.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not installed.exists() or installed.read_text().split() != NODE_PACKAGES:
            options = ["--prefix", str(folder), "--no-audit", "--no-fund", "--ignore-scripts"]
            subprocess.run(["npm", "install", *options, *NODE_PACKAGES], check=True)
            installed.write_text("\n".join(NODE_PACKAGES))
    return folder / "node_modules"


@pytest.fixture(scope="session")
def filesystem_server(node_modules):
    """The command of the real filesystem server. Append the folders that it may use."""
    script = node_modules / "@modelcontextprotocol/server-filesystem/dist/index.js"
    return [shutil.which("node"), str(script)]
