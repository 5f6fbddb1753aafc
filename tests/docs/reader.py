"""Someone who follows one page of the manual, in an empty folder, against the test's hub."""

import re
import shutil
import subprocess
import threading
from contextlib import contextmanager
from functools import cache

from tests.docs import manual
from tests.support.hub import WISHUB

# An example finds no other program, so it cannot install or download anything.
PROGRAMS = ["cat", "cp", "mkdir", "git", "jq", "grpcurl"]


@cache
def programs(folder):
    folder.mkdir()
    (folder / "wishub").symlink_to(WISHUB)
    for name in PROGRAMS:
        if path := shutil.which(name):
            (folder / name).symlink_to(path)
    # An error from the hub must fail the example.
    (folder / "curl").write_text(
        f'#!/bin/sh\nexec {shutil.which("curl")} --fail-with-body -sS "$@"'
    )
    (folder / "curl").chmod(0o755)
    return folder


class Reader:
    """`env` is the shell's, `names` are Python's, and `replace` has what placeholders stand for."""

    def __init__(self, page, hub, folder, path, monkeypatch):
        self.hub, self.admin, self.folder, self.monkeypatch = hub, hub.admin, folder, monkeypatch
        self.unread = [block for block in manual.blocks(page) if block.is_to_run]
        self.names, self.replace, self._functions = {}, {}, []
        self.env = {"PATH": str(path), "HOME": str(folder), "LC_ALL": "C.UTF-8"}
        self.env["WISHUB_EMBEDDINGS_MODEL"] = "off"
        self.act_as(hub.admin)
        monkeypatch.chdir(folder)

    def act_as(self, caller, hub=None):
        hub = hub or self.hub
        self.replace["http://127.0.0.1:8000"] = hub.url
        self.env["WISHUB_DATA_DIR"] = hub.env["WISHUB_DATA_DIR"]
        for name, value in ("WISHUB_URL", hub.url), ("WISHUB_KEY", caller.key):
            self.env[name] = value
            self.monkeypatch.setenv(name, value)
        return caller

    def as_agent(self, *tools, **fields):
        return self.act_as(self.admin.new_agent(tools, **fields))

    def write(self, path, text):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text)

    def take(self, part=""):
        """The next block that has this text, for the scene to give to the product."""
        return self._fill_in(self._next(part).text)

    def run(self, part=""):
        """Run the next block that has this text. A shell's output is returned."""
        block = self._next(part)
        if block.is_shell:
            statements = [text for text, may_run in block.statements if may_run]
            return self._in_shell(block, self._fill_in("\n".join(statements)))
        assert block.language == "python", f"{block} needs a scene that uses it, or a mark."
        # So that a traceback has the page's own line numbers.
        source = "\n" * block.line + self._fill_in(block.text)
        return exec(compile(source, manual.ROOT / block.page, "exec"), self.names)

    def run_the_rest(self):
        while self.unread:
            self.run()

    def shell(self, script):
        """What the page takes for granted."""
        return self._in_shell("The scene", script)

    @contextmanager
    def approving(self, agent):
        """A person says yes to all of this agent's calls."""
        done = threading.Event()

        def approve():
            while not done.wait(0.05):
                for request in self.admin.pending(agent):
                    self.admin.answer(request["approval_id"])

        person = threading.Thread(target=approve)
        person.start()
        try:
            yield
        finally:
            done.set()
            person.join()

    def _next(self, part):
        block = next((block for block in self.unread if part in block.text), None)
        assert block, f"No block that is left to run has {part!r}."
        self.unread.remove(block)
        return block

    def _fill_in(self, text):
        for placeholder, value in self.replace.items():
            text = text.replace(placeholder, value)
        ours = tuple(value for value in self.replace.values() if value.startswith("http://127."))
        for address in re.findall(r"\w+://\S+", text):
            assert address.startswith(ours), f"{address} is not a server that this test started."
        return text

    def _in_shell(self, block, script):
        lines = ["set -euo pipefail; shopt -s inherit_errexit", *self._functions, script]
        done = subprocess.run(
            [shutil.which("bash"), "--norc", "-c", "\n".join(lines)],
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, f"{block} failed:\n{script}\n{done.stdout}\n{done.stderr}"
        defined = manual.nodes_in(manual.parse_shell(script), "function_definition")
        self._functions += [function.text.decode() for function in defined]
        return done.stdout
