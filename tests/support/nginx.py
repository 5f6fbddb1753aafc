"""Real nginx on loopback, with examples/nginx.conf and a self-signed certificate."""

import socket
import ssl
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support import parts
from tests.support.api import eventually
from tests.support.hub import free_port

EXAMPLE = Path(__file__).parents[2] / "examples" / "nginx.conf"


@contextmanager
def nginx(folder, port, servers):
    """Serves https://127.0.0.1:PORT, and yields the TLS context that trusts it."""
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1"
    request += " -subj /CN=hub -addext subjectAltName=IP:127.0.0.1"
    request += " -keyout privkey.pem -out fullchain.pem"
    subprocess.run(request.split(), cwd=folder, check=True, capture_output=True)
    site = EXAMPLE.read_text()
    for old, new in {
        "127.0.0.1:8001": f"127.0.0.1:{servers[0]}",
        "127.0.0.1:8002": f"127.0.0.1:{servers[1]}",
        "listen 80;": f"listen 127.0.0.1:{free_port()};",
        "listen 443 ": f"listen 127.0.0.1:{port} ",
        "/etc/ssl/wishub": str(folder),
        "/var/log/nginx": str(folder),
    }.items():
        assert old in site
        site = site.replace(old, new)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {folder};" for kind in kinds)
    main = f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}"
    (folder / "nginx.conf").write_text(f"{main} http {{ {temporary}\n{site} }}")
    errors = folder / "error.log"
    process = subprocess.Popen([parts.NGINX, "-e", errors, "-c", folder / "nginx.conf"])

    def is_up():
        assert process.poll() is None, errors.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        eventually(is_up)
        yield ssl.create_default_context(cafile=folder / "fullchain.pem")
    finally:
        process.kill()
        process.wait()
