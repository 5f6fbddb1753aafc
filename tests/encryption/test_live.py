"""Keys in real processes."""

import threading

import pytest

from tests.support.api import eventually
from tests.support.everything import ARGUMENTS
from tests.support.hub import free_port
from tests.support.tools import TOOLS

pytestmark = pytest.mark.once


@pytest.mark.needs("postgres", "redis")
def test_two_servers_and_a_worker_rotate_and_are_backed_up_under_load(make_hub):
    hub = make_hub(production=True)
    hub.add_admin()
    hub.start()
    hub.serve(port := free_port())
    first = hub.admin.new_agent(TOOLS, level="auto")
    second = hub.api(first.key, first.name, f"http://127.0.0.1:{port}")
    runs, made, failures, done = [first.start_run(), second.start_run()], [], [], threading.Event()

    def work():
        try:
            while not done.wait(0.3):
                for run, reader in zip(runs, (second, first), strict=True):
                    made.append(run.propose("read_file", ARGUMENTS)["action_id"])
                    assert reader.get(f"/actions/{made[-1]}")["arguments"] == ARGUMENTS
        except Exception as error:
            failures.append(error)

    (load := threading.Thread(target=work)).start()
    try:
        eventually(lambda: len(made) > 3 or failures)
        hub.admin.post("/encryption/rotate")
        backup = hub.command("backup", str(hub.folder / "hub.backup"))
        finished = "SELECT 1 FROM encryption_datakey WHERE number = 1 AND retired_at IS NOT NULL"
        eventually(lambda: done.wait(1) or hub.sql(finished), 120)
    finally:
        done.set()
        load.join()

    assert (failures, backup.stderr) == ([], "")
    heads = hub.sql("SELECT substr(sealed_arguments, 1, 5) FROM runs_action")
    assert heads == [("v2:2:",)] * len(made)
    assert first.get(f"/actions/{made[0]}")["arguments"] == ARGUMENTS
    assert "Traceback" not in hub.log.read_text()


def test_no_command_starts_without_the_secret_key_which_can_be_changed(make_hub):
    hub = make_hub(production=False)
    hub.add_admin()
    key = hub.folder / "data" / "secret.key"
    first = key.read_text()

    changed = hub.command("encryption", "change-secret-key")
    assert changed.returncode == 0, changed.stderr
    second = key.read_text()
    assert (key.stat().st_mode & 0o777, second != first) == (0o600, True)
    assert key.with_name("secret.key.old-1").read_text() == first

    key.unlink()
    missing = hub.command("serve", "--port", "0")
    assert (missing.returncode, "secret key is missing" in missing.stderr) == (1, True)
    assert not key.exists()

    # As if the command had died between the database and the file.
    key.write_text(first)
    key.with_name("secret.key.new").write_text(second)
    wrong = hub.command("worker")
    assert (wrong.returncode, "secret.key.new to secret.key" in wrong.stderr) == (1, True)

    hub.env["WISHUB_SECRET_KEY"] = second
    assert "Key 1: current" in hub.command("encryption", "status").stdout
