import asyncio
import socket

import pytest

from apps.core.errors import HubError
from apps.gateway.rpc import tls
from apps.gateway.rpc.server import Server
from apps.monitoring.models import Duty
from apps.monitoring.processes import Presence
from tests.grpc_api.certificates import self_signed


def test_a_taken_port_is_named():
    # As another gRPC server leaves it, which by default shares its port with the next.
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        port = taken.getsockname()[1]

        with pytest.raises(HubError, match=f"port {port}: Address already in use.*--grpc-port"):
            asyncio.run(Server.bind("127.0.0.1", port))


@pytest.mark.parametrize(
    ("cert", "key", "client_ca", "said"),
    [
        ("a.crt", "", "", "needs both"),
        ("", "", "a.crt", "needs both"),
        ("a.crt", "gone.key", "", "WISHUB_GRPC_TLS_KEY: .*gone.key: No such file"),
        ("a.crt", "b.key", "", "a PEM certificate and its key"),
        ("a.key", "a.crt", "", "a PEM certificate and its key"),
        ("a.crt", "a.key", "b.key", "WISHUB_GRPC_TLS_CLIENT_CA must hold"),
    ],
)
def test_a_mistake_in_tls_is_named(settings, tmp_path, cert, key, client_ca, said):
    self_signed(tmp_path, "a"), self_signed(tmp_path, "b")
    for part, name in {"CERT": cert, "KEY": key, "CLIENT_CA": client_ca}.items():
        setattr(settings, f"WISHUB_GRPC_TLS_{part}", name and str(tmp_path / name))

    with pytest.raises(HubError, match=said):
        tls.credentials()


@pytest.mark.once
def test_without_the_extra_the_error_says_what_to_install(make_hub, tmp_path):
    (tmp_path / "grpc.py").write_text("raise ModuleNotFoundError(name='grpc')")
    hub = make_hub(PYTHONPATH=str(tmp_path))
    hub.add_admin()

    served = hub.command("serve", "--port", str(hub.port), "--grpc-port", str(hub.port))

    said = "Error: gRPC needs an extra, and grpc is missing: pip install 'wishub[grpc]'\n"
    assert (served.returncode, served.stderr) == (1, said)


@pytest.mark.once
def test_the_system_page_says_whether_grpc_is_served(signed_in):
    Presence(Duty.SERVER, "http://127.0.0.1:8000").report()
    assert "<dt>gRPC</dt><dd>Not used" in signed_in.get("/system").text

    Presence(Duty.SERVER, "http://127.0.0.1:8001", "grpcs://127.0.0.1:50051").report()

    page = signed_in.get("/system").text
    assert "Served by 1 server<" in page
    assert "grpcs://127.0.0.1:50051" in page
