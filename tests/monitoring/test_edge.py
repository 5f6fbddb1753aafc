import asyncio
import contextvars
import json
import logging
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from django.conf import settings as hub_settings
from django.db import OperationalError

from apps.core import logs, pool, visits
from apps.gateway import identity, probes, proxies

ROOT = Path(__file__).parents[2]
SECRET = "Zm9vYmFyYmF6cXV4LW9uZS10aW1lX3NlY3JldA"


def resolved(peer, *headers):
    pairs = [tuple(part.encode() for part in header.split(": ")) for header in headers]
    scope = {"type": "http", "scheme": "http", "client": [peer, 1], "headers": pairs}
    proxies.resolve(scope)
    return scope["client"][0], scope["scheme"]


@pytest.mark.parametrize(
    ("peer", "hops", "expected"),
    [
        ("192.0.2.9", ["192.0.2.1"], ("192.0.2.9", "http")),
        ("10.0.0.1", ["192.0.2.1"], ("192.0.2.1", "https")),
        ("::ffff:10.0.0.1", ["192.0.2.1:4000"], ("192.0.2.1", "https")),
        ("10.0.0.1", ["192.0.2.7, 192.0.2.1", "10.0.0.2"], ("192.0.2.1", "https")),
        ("10.0.0.1", ["[2001:db8::1]:4000"], ("2001:db8::1", "https")),
        ("10.0.0.1", ["192.0.2.1, unknown"], ("10.0.0.1", "https")),
    ],
)
def test_only_listed_proxies_are_believed(settings, peer, hops, expected):
    settings.WISHUB_TRUSTED_PROXIES = ["10.0.0.0/8"]
    headers = [f"x-forwarded-for: {hop}" for hop in hops]
    assert resolved(peer, *headers, "x-forwarded-proto: https") == expected


def test_the_public_address_is_taken_as_tls_unless_a_proxy_denies_it(settings):
    settings.WISHUB_PUBLIC_URL, settings.WISHUB_TRUSTED_PROXIES = "https://localhost", ["10.0.0.1"]
    assert resolved("192.0.2.9", "host: localhost")[1] == "https"
    assert resolved("192.0.2.9", "host: localhost:8000")[1] == "http"
    assert resolved("10.0.0.1", "host: localhost", "x-forwarded-proto: http")[1] == "http"
    assert identity.from_our_page({"host": "localhost", "origin": "https://localhost"})
    assert not identity.from_our_page({"host": "localhost", "origin": "http://localhost"})


def test_liveness_needs_no_thread_and_readiness_needs_the_database(monkeypatch):
    async def gone(job):
        raise OperationalError("gone")

    monkeypatch.setattr(pool, "run", gone)
    answers = {path: asyncio.run(probe()).status_code for path, probe in probes.PROBES.items()}
    assert answers == {"/health/live": 200, "/health/ready": 503}


@pytest.mark.parametrize("formatter", [logs.Text(), logs.JSON()])
@pytest.mark.parametrize(
    "text",
    [
        f"Internal Server Error: /sign-in/{SECRET}",
        f"/set-up/{SECRET}",
        f"key whu_{SECRET}",
        f"Bearer {SECRET}",
        f"redis://:{SECRET}@localhost/0",
        f"uri=/callback?state=1&code={SECRET} clientproto",
        "the hub's own",
    ],
)
def test_a_log_line_names_its_request_and_no_secret(formatter, text):
    text += f" {hub_settings.SECRET_KEY}"
    error = ValueError(text)
    record = logging.makeLogRecord({"msg": text, "exc_info": (ValueError, error, None)})

    def write():
        visits.begin("request-1")
        return formatter.format(record)

    line = contextvars.Context().run(write)
    assert SECRET not in line
    assert hub_settings.SECRET_KEY not in line
    assert "request-1" in line
    if isinstance(formatter, logs.JSON):
        assert json.loads(line)["exception"].startswith("ValueError")


@pytest.mark.once
def test_only_the_admin_has_a_looser_content_policy(signed_in):
    for path in "/", "/nowhere", "/admin/nowhere", "/api/v1/me", "/static/wishub/logo.svg":
        policy = signed_in.get(path)["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'; script-src 'self';"), path
        assert "unsafe" not in policy, path
    assert "script-src 'self' 'unsafe-eval';" in signed_in.get("/admin/")["Content-Security-Policy"]


def test_no_template_has_what_the_content_policy_forbids():
    inline = re.compile(r"<script(?![^>]* src=)|<style|\s(style|on[a-z]+|hx-on[\w:-]*)=[\"']")
    templates = list(ROOT.glob("templates/**/*.html"))
    assert len(templates) > 50
    assert [path.name for path in templates if inline.search(path.read_text())] == []


def test_djangos_deployment_checks_pass(tmp_path):
    environment = os.environ | {
        "DJANGO_SETTINGS_MODULE": "wishub.settings",
        "WISHUB_DATA_DIR": str(tmp_path),
        "WISHUB_PUBLIC_URL": "https://hub.example.com",
    }
    command = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
    checked = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr
    assert "no issues (1 silenced)" in checked.stdout
