import json
import re
import stat

import pytest

from tests.support.api import eventually
from tests.support.hub import PASSWORD


def test_a_new_hub_is_secure_and_prints_its_set_up_link(make_hub):
    hub = make_hub()
    hub.start()
    link = eventually(lambda: re.search(r"http://\S+/set-up/\S+", hub.log.read_text()))[0]
    assert re.search(
        r"Its data is in (/.*/data|the PostgreSQL database \w+ at)", hub.log.read_text()
    )
    assert stat.S_IMODE((hub.folder / "data" / "secret.key").stat().st_mode) == 0o600
    assert "Create the first admin" in hub.http.get(link).text
    form = {"username": "first", "password": PASSWORD}
    assert hub.http.post(link, data=form).status_code == 403
    hub.http.post(link, data=form | {"csrfmiddlewaretoken": hub.http.cookies["csrftoken"]})
    assert hub.http.get("/people").status_code == 200
    assert hub.http.get(link).status_code == 404
    assert eventually(lambda: hub.http.get("/api/v1/health").json()["data"]["sweeping"])


def test_celery_does_its_work_in_both_deployments(make_hub):
    hub = make_hub()
    hub.add_admin()
    stale = "INSERT INTO django_session VALUES ('stale', '', '2020-01-01 00:00:00')"
    hub.sql(stale)
    hub.start()
    assert eventually(lambda: hub.sql("SELECT count(*) FROM django_session") == [(0,)])


def test_adding_people_while_serving(hub):
    arguments = [
        "user",
        "add",
        "two-roles",
        "--role",
        "operator",
        "approver",
        "--group",
        "a",
        "--json",
    ]
    added = json.loads(hub.command(*arguments).stdout)
    person = hub.api(added["key"]).get("/people/two-roles")
    assert (person["roles"], person["groups"]) == (["operator", "approver"], ["a"])
    again = hub.command(*arguments)
    assert (again.returncode, again.stderr) == (
        1,
        "Error: There is already a person called two-roles.\n",
    )
    assert (
        hub.command("user", "password", "two-roles", "--password-stdin", stdin="x").returncode == 1
    )


def test_audit_verify_exits_1_on_a_broken_chain(make_hub):
    hub = make_hub()
    hub.add_admin()
    assert "whole: 2 entries" in hub.command("audit", "verify").stdout
    hub.sql("UPDATE audit_event SET actor = 'other' WHERE position = 2")
    broken = hub.command("audit", "verify")
    assert (broken.returncode, "Entry 2" in broken.stdout) == (1, True)


@pytest.mark.once
@pytest.mark.parametrize(
    ("environment", "command", "cause"),
    [
        ({"WISHUB_THREADS": "many"}, "serve", "WISHUB_THREADS must be a whole number"),
        ({"WISHUB_DATABASE_URL": "mysql://x"}, "serve", "must start with postgresql://"),
        ({}, "worker", "needs WISHUB_REDIS_URL"),
    ],
)
def test_bad_configuration_is_one_clear_line(make_hub, environment, command, cause):
    failed = make_hub(production=False, **environment).command(command)
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
    assert cause in failed.stderr


def test_a_port_in_use_is_named(hub):
    assert f"port {hub.port}" in hub.command("serve", "--port", str(hub.port)).stderr
