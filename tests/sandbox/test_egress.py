import json
import ssl
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from apps.sandbox import Egress, Recorder, Replayer, outbound
from apps.sandbox.egress import is_public
from tests.sandbox.running import run, script, value

needs_bubblewrap = pytest.mark.needs("bubblewrap")
FETCH = "return fetch(inputs)"


def opened(*sites):
    return Recorder(Egress("open", admin_hosts=[site.host for site in sites]))


def test_which_addresses_are_public():
    inside = """127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1
        255.255.255.255 192.0.0.192 168.63.129.16 ::1 :: fe80::1 fd00::1 fec0::1 ff02::1
        ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1:: 2001::1"""
    assert [address for address in inside.split() if is_public(address)] == []
    assert all(map(is_public, ["11.0.0.1", "2600::1", "::ffff:11.0.0.1", "64:ff9b::11.0.0.1"]))


def test_restricted_needs_both_lists():
    egress = Egress(
        "restricted",
        ["a.test", "*.b.test", "c.test:8080", "unit-only.test", "[fd00::1]:80"],
        ["A.test.", "*.b.test", "c.test", "admin-only.test", "fd00::/8"],
    )
    allowed = ["a.test:443", "x.y.b.test:80", "c.test:8080", "fd00::1:80"]
    refused = ["xa.test:80", "b.test:80", "xb.test:80", "c.test:80", "fd00::1:81"]
    for target in [*allowed, *refused, "unit-only.test:80", "admin-only.test:80"]:
        host, _colon, port = target.rpartition(":")
        assert (not egress.refusal_of_host(host, int(port))) == (target in allowed), target
    assert Egress("restricted", ["*"]).refusal_of_host("a.test", 80)
    assert Egress("opne", ["*"], ["*"]).refusal_of_host("a.test", 80)


def test_only_the_admins_exact_entry_opens_a_private_address():
    egress = Egress("open", ["own.test"], ["db.test:5432", "10.1.0.0/16", "*.wild.test", "*"])
    assert not egress.refusal_of_address("any.test", "11.0.0.1", 80)
    assert not egress.refusal_of_address("db.test", "10.9.9.9", 5432)
    assert not egress.refusal_of_address("any.test", "10.1.2.3", 80)
    for host in "db.test", "own.test", "a.wild.test":
        assert "not a public address" in egress.refusal_of_address(host, "10.9.9.9", 80)


def test_each_policy_is_enforced(kind, site):
    for egress, cause in [
        (Egress("blocked", [site.host], [site.host]), "blocked"),
        (Egress("restricted", [], [site.host]), "egress_hosts"),
        (Egress("restricted", [site.host], []), "WISHUB_EGRESS_HOSTS"),
        (Egress("restricted", [site.host], ["*"]), "not a public address"),
        (Egress("open", [site.host], []), "not a public address"),
    ]:
        error = run(FETCH, kind, inputs=site.url, outside=Recorder(egress)).error
        assert error.startswith("PermissionError")
        assert cause in error
    assert not site.seen
    for policy in "restricted", "open":
        outside = Recorder(Egress(policy, [site.host], [site.host]))
        answer = value(FETCH, kind, inputs=site.url, outside=outside)
        assert (answer["status"], json.loads(answer["text"])) == (200, {"count": len(site.seen)})


def test_the_address_behind_a_name_is_what_counts(site):
    url = f"http://localhost:{site.server_port}"
    assert "not a public" in run(FETCH, inputs=url, outside=opened()).error
    assert value(FETCH, inputs=url, outside=opened(site))["status"] == 200


def test_a_redirect_is_checked_and_carries_no_headers_to_another_site(kind, site, make_site):
    other = make_site()
    body = "return fetch(inputs, 'POST', {'X-Key': 'k', 'Host': 'b.test'}, body={'a': 1})"
    url = f"{site.url}/to/{other.url}/"
    assert "not a public" in run(body, kind, inputs=url, outside=opened(site)).error
    assert not other.seen
    assert value(body, kind, inputs=url, outside=opened(site, other))["url"] == f"{other.url}/"
    method, _path, headers, sent = site.seen[0]
    assert (method, headers["X-Key"], headers["Host"], sent) == ("POST", "k", site.host, '{"a": 1}')
    assert (other.seen[0][0], other.seen[0][2]["X-Key"]) == ("GET", None)


def test_a_bad_call_or_answer_names_its_cause(site):
    for call, cause in [
        ("fetch('file:///a')", "starts with http"),
        ("fetch(inputs, 'TRACE')", "method must be"),
        ("fetch(inputs, headers={'a': 1})", "headers must"),
        ("fetch(inputs, headers={'a': 'b\\r\\nc: d'})", "Invalid header"),
        ("fetch(inputs + '/large')", "larger than 1 MiB"),
        ("fetch(inputs + '/to/' * 9 + '/')", "5 redirects"),
        ("[fetch(inputs) for _ in range(101)]", "100 requests"),
    ]:
        assert cause in run(call, "monty", inputs=site.url, outside=opened(site)).error, call


def test_a_slow_answer_does_not_outlast_the_time_limit(kind, site):
    limits = {"seconds": 0.4}
    outcome = run(FETCH, kind, inputs=f"{site.url}/slow", outside=opened(site), limits=limits)
    assert outcome.limit == "time"


@pytest.fixture
def certificate(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    (path := tmp_path / "site.pem").write_bytes(
        builder.sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, form, serialization.NoEncryption())
    )
    return path


@needs_bubblewrap
def test_https_is_verified_and_a_script_tunnels_it(make_site, certificate, monkeypatch):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    site = make_site(tls)
    url = f"https://localhost:{site.server_port}/"
    assert "CERTIFICATE_VERIFY_FAILED" in run(FETCH, inputs=url, outside=opened(site)).error
    monkeypatch.setattr(outbound, "_tls", lambda: ssl.create_default_context(cafile=certificate))
    assert value(FETCH, inputs=url, outside=opened(site))["status"] == 200
    assert "mismatch" in run(FETCH, inputs=f"https://{site.host}", outside=opened(site)).error

    text = """
        import ssl, sys, urllib.request
        trusted = ssl.create_default_context(cadata=sys.stdin.read())
        print(urllib.request.urlopen(sys.argv[1], context=trusted).read().decode())
    """
    job = script(text, "a.py") | {"args": [url], "stdin": certificate.read_text()}
    assert "403 The unit's egress policy is blocked" in run(**job).logs
    assert value(**job, outside=(outside := opened(site)))["stdout"] == '{"count": 2}\n'
    assert [(entry["method"], entry["url"]) for entry in outside.requests] == [
        ("CONNECT", url[:-1])
    ]


@needs_bubblewrap
def test_ordinary_code_gets_out_through_the_proxy_alone(site):
    body = "import urllib.request\nreturn urllib.request.urlopen(inputs).status"
    assert "403" in run(body, inputs=site.url, outside=opened()).error
    assert value(body, inputs=site.url, outside=opened(site)) == 200
    direct = f"import socket\nsocket.create_connection(('127.0.0.1', {site.server_port}))"
    assert "ConnectionRefusedError" in run(direct, outside=opened(site)).error
    assert len(site.seen) == 1


@needs_bubblewrap
def test_code_that_made_a_request_is_not_run_twice(site):
    outcome = run("fetch(inputs, 'POST')\nimport enum", inputs=site.url, outside=opened(site))
    assert (outcome.sandbox, len(site.seen)) == ("monty", 1)
    assert "layer_1.code.sandbox" in outcome.error
    early = "try: import enum\nexcept ImportError: pass\nfetch(inputs, 'POST')"
    assert run(early, inputs=site.url, outside=opened(site)).sandbox == "bubblewrap"
    assert len(site.seen) == 2


def test_a_replay_gets_the_recorded_answers_and_no_others(kind, site):
    body = "import random\nreturn [random.random(), fetch(inputs)['text'], fetch(inputs)['text']]"
    first = value(body, kind, inputs=site.url, outside=(trace := opened(site)))
    recorded = {"seed": trace.seed, "clock": trace.clock, "requests": trace.requests}
    assert value(body, kind, inputs=site.url, outside=Replayer(**recorded)) == first
    strayed = run(body, kind, inputs=f"{site.url}/new", outside=Replayer(**recorded))
    assert "no such request" in strayed.error
    assert len(site.seen) == 2
