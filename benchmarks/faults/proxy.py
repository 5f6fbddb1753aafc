"""The nginx configuration that ships in examples/, on loopback and without TLS."""

import re
from pathlib import Path

from benchmarks.faults.waiting import require

_EXAMPLE = Path(__file__).parents[2] / "examples" / "nginx.conf"
_TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def configuration(folder: Path, port: int, server_ports: list[int]) -> str:
    site, listen = _EXAMPLE.read_text(), f"listen 127.0.0.1:{port};"
    changes = {
        r"server \{\s+listen 80;[^}]+\}": "",
        r"listen 443 ssl;": listen,
        r"ssl_\w+ [^;]+;": "",
        r"access_log /[^;]+;": "access_log off;",
        r"127\.0\.0\.1:8001": f"127.0.0.1:{server_ports[0]}",
        r"127\.0\.0\.1:8002": f"127.0.0.1:{server_ports[1]}",
    }
    for pattern, replacement in changes.items():
        site, times = re.subn(pattern, replacement, site)
        require(times, f"{_EXAMPLE} no longer has {pattern}")
    require(re.findall("listen [^;]+;", site) == [listen], f"{_EXAMPLE} listens somewhere else.")
    paths = "".join(f"{kind}_temp_path {folder};\n" for kind in _TEMPORARY)
    alone = f"daemon off;\nmaster_process off;\npid {folder}/nginx.pid;\nevents {{}}\n"
    return f"{alone}http {{\naccess_log off;\n{paths}{site}}}\n"
