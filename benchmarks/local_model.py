"""Serves a GGUF model with llama.cpp's `llama-server`, for a benchmark or to try the hub with."""

import argparse
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx


@contextmanager
def served(gguf: Path, program: str = "llama-server") -> Iterator[dict[str, str]]:
    """Gives the hub's settings for it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [program, "--model", str(gguf), "--host", "127.0.0.1", "--port", str(port), "--jinja"]
    # The limit on a reply ends the repetition that small models fall into.
    command += ["--ctx-size", "8192", "--parallel", "1", "--predict", "400", "--temp", "0.2"]
    try:
        server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    except OSError as error:
        raise SystemExit(f"{program} could not be started: {error}") from None
    try:
        while not _is_up(port):
            if server.poll() is not None:
                raise SystemExit(f"It did not start. To see why, run: {' '.join(command)}")
            time.sleep(0.2)
        yield {
            "WISHUB_LLM_URL": f"http://127.0.0.1:{port}/v1",
            "WISHUB_LLM_MODEL": gguf.stem,
            "WISHUB_LLM_SECONDS": "600",
        }
    finally:
        server.kill()
        server.wait()


def _is_up(port: int) -> bool:
    try:
        return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gguf", type=Path)
    parser.add_argument("--llama-server", default="llama-server")
    options = parser.parse_args()
    with served(options.gguf, options.llama_server) as settings, suppress(KeyboardInterrupt):
        print("\n".join(f"export {name}={value}" for name, value in settings.items()), flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
