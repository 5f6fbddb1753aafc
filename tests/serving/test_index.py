"""The well-known index of public namespaces."""

import hashlib
import io
import os
import shutil
import subprocess
import zipfile
from unittest import mock
from urllib.parse import urljoin

import pytest
from django.conf import settings

from apps import skills
from apps.core import links
from apps.gateway.public import index
from tests.serving.conftest import PICTURE, SCRIPT, Shelf
from tests.support.units import publish, skill_md

INDEX = "/.well-known/agent-skills/index.json"
# Loaded before the CLI: whatever it asks of another host is refused, and shows in its output.
ONLY_THE_HUB = """
const real = fetch;
globalThis.fetch = (url, options) => {
  if (String(url).startsWith(process.env.HUB + "/")) return real(url, options);
  console.log("ANOTHER HOST", url);
  return Promise.reject(new Error("refused"));
};
"""


def served(client, path):
    """Each entry's archive by its name, checked as an installer checks it."""
    found = {}
    for entry in client.get(path).json()["skills"]:
        content = client.get(urljoin(path, entry["url"])).content
        assert entry["digest"] == f"sha256:{hashlib.sha256(content).hexdigest()}"
        found[entry["name"]] = archive = zipfile.ZipFile(io.BytesIO(content))
        assert f"name: {entry['name']}\n".encode() in archive.read("SKILL.md")
    return found


def test_only_published_skills_of_public_namespaces_are_served(admin, client):
    public, private = Shelf(admin, is_public=True), Shelf(admin)
    private.add("secret-plan")
    publish(admin, namespace=public.name)
    public.agent.post("/wisunits", skill_md=skill_md("unreviewed"), namespace=public.name)
    public.agent.put(f"/wisunits/{public.id}", updates={"skill_md": skill_md(body="Unreviewed.")})

    for path in INDEX, f"/skills/{public.name}{INDEX}", links.page("public-skills", public.name):
        found = served(client, path)
        assert list(found) == ["tidy-logs"]
        assert found["tidy-logs"].read("scripts/run.sh") == SCRIPT
        assert b"Zip them." in found["tidy-logs"].read("SKILL.md")
    assert client.get(f"/skills/{public.name}/unreviewed.zip").status_code == 404


def test_a_change_shows_at_once(admin, client):
    shelf = Shelf(admin, is_public=True)
    listing = client.get(INDEX)
    url = listing.json()["skills"][0]["url"]
    assert "no-store" in listing["Cache-Control"]
    assert "no-store" in client.get(url)["Cache-Control"]

    shelf.revise("Burn them.")
    assert b"Burn them." in served(client, INDEX)["tidy-logs"].read("SKILL.md")
    shelf.set(is_public=False)
    assert (served(client, INDEX), client.get(url).status_code) == ({}, 404)
    shelf.set(is_public=True)
    assert client.get(url).status_code == 200
    admin.delete(f"/wisunits/{shelf.id}")
    assert (served(client, INDEX), client.get(url).status_code) == ({}, 404)


@pytest.mark.parametrize("rest", ["", "/", INDEX, "/tidy-logs.zip", "/qualified/tidy-logs.zip"])
def test_a_private_namespace_looks_like_a_missing_one(shelf, client, rest):
    private, missing = client.get(f"/skills/{shelf.name}{rest}"), client.get(f"/skills/none{rest}")
    assert private.status_code == missing.status_code == 404
    assert (private.content, list(private.headers)) == (missing.content, list(missing.headers))


def test_an_archive_is_built_once_and_is_the_same_on_any_server(admin, client):
    Shelf(admin, is_public=True)
    with mock.patch.object(skills, "archive", wraps=skills.archive) as building:
        first = client.get(INDEX).json()
        served(client, INDEX)
        assert building.call_count == 1
        index._stored_archive.cache_clear()
        assert client.get(INDEX).json() == first


def test_a_name_that_two_namespaces_have_is_qualified_at_the_root(admin, client):
    one, two = Shelf(admin, is_public=True), Shelf(admin, is_public=True)
    for shelf in one, two:
        shelf.add("x" * 64, description="😀" * 600)
    entries = client.get(INDEX).json()["skills"]

    assert len(served(client, INDEX)) == 4
    assert all(e["name"] == skills.strict_name(e["name"]) for e in entries)
    assert all(e["name"].startswith((one.name, two.name)) for e in entries)
    # As JavaScript counts.
    assert max(len(e["description"].encode("utf-16-le")) // 2 for e in entries) <= 1024
    assert set(served(client, f"/skills/{one.name}{INDEX}")) == {"tidy-logs", "x" * 64}


def test_a_skill_whose_file_is_lost_is_left_out_alone(admin, client):
    shelf = Shelf(admin, is_public=True)
    shelf.add("damaged", {"notes.txt": shelf.name})
    sha256 = hashlib.sha256(shelf.name.encode()).hexdigest()
    (settings.WISHUB_DATA_DIR / "files" / sha256[:2] / sha256).unlink()
    assert list(served(client, INDEX)) == ["tidy-logs"]


@pytest.mark.needs("node")
def test_the_skills_command_installs_from_the_hub_alone(hub, live, node_modules, tmp_path):
    live.add("second", description='"Use when: a colon would break plain YAML."')
    live.set(is_public=True)
    (tmp_path / "guard.cjs").write_text(ONLY_THE_HUB)
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "HUB": hub.url}
    environment |= {"DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}
    command = [shutil.which("node"), "-r", "./guard.cjs", node_modules / "skills/bin/cli.mjs"]
    address = urljoin(hub.url, links.page("public-skills", live.name))
    command += ["add", address, "--yes", "--agent", "claude-code"]
    try:
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, input="", capture_output=True, text=True
        )
    finally:
        live.set(is_public=False)

    assert done.returncode == 0, done.stdout + done.stderr
    assert "ANOTHER HOST" not in done.stdout
    installed = tmp_path / ".claude" / "skills"
    assert sorted(each.name for each in installed.iterdir()) == ["second", "tidy-logs"]
    assert (installed / "tidy-logs/图 #1%.png").read_bytes() == PICTURE
