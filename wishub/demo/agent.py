"""A scripted agent that tidies a folder. No model is involved; the files and the calls are real.

Run it with ``python -m wishub.demo.agent FOLDER``. It uses only the public client.
"""

import hashlib
import signal
import time
from collections import defaultdict
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import click
from pydantic import BaseModel

from wishub.client import Hub, HubError, Message, Refused, Run, RunEnded

TITLE = "Tidy the shared folder"
STALE_DAYS = 30
PLAN = [
    "List the folder",
    "Find files with the same content",
    f"Archive logs older than {STALE_DAYS} days",
    "Delete the duplicates",
    "Check what is on disk",
]


class File(BaseModel):
    path: str
    size: int
    age_days: int


class Folder:
    """The agent's tools. They keep to one folder, whoever wrote the arguments."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def read_file(self, path: str) -> str:
        """Read a text file."""
        return self._file(path).read_text(encoding="utf-8")

    def list_files(self, path: str) -> list[File]:
        """List every file under a folder, with its size in bytes and its age."""
        found = []
        for file in self._files(path):
            status = file.stat()
            age = int((time.time() - status.st_mtime) // (24 * 3600))
            found.append(File(path=str(file), size=status.st_size, age_days=age))
        return found

    def find_duplicates(self, path: str) -> list[list[str]]:
        """Group the files under a folder that have the same SHA-256, oldest first."""
        groups = defaultdict(list)
        for file in sorted(self._files(path), key=lambda file: file.stat().st_mtime):
            groups[hashlib.sha256(file.read_bytes()).digest()].append(str(file))
        return [group for group in groups.values() if len(group) > 1]

    def move_file(self, source: str, destination: str) -> str:
        """Move a file, creating the folders it needs. Never overwrites."""
        old, new = self._file(source), self._inside(destination)
        if new.exists():
            raise FileExistsError(f"{destination} exists already.")
        new.parent.mkdir(parents=True, exist_ok=True)
        old.rename(new)
        return str(new)

    def delete_files(self, paths: list[str]) -> list[str]:
        """Delete files for good."""
        # Check them all first, so that one bad path leaves nothing half done.
        files = dict.fromkeys(self._file(path) for path in paths)
        for file in files:
            file.unlink()
        return [str(file) for file in files]

    def _inside(self, path: str) -> Path:
        real = (self.root / path).resolve()
        if not real.is_relative_to(self.root):
            raise PermissionError(f"{path} is outside {self.root}.")
        if any(part.startswith(".") for part in real.relative_to(self.root).parts):
            raise PermissionError(f"{path} is hidden, and hidden files are left alone.")
        return real

    def _file(self, path: str) -> Path:
        file = self._inside(path)
        if not file.is_file():
            raise FileNotFoundError(f"{path} is not a file.")
        return file

    def _files(self, path: str) -> list[Path]:
        return sorted(
            file
            for file in self._inside(path).rglob("*")
            if file.is_file()
            and not file.is_symlink()
            and not any(part.startswith(".") for part in file.relative_to(self.root).parts)
        )


def move_back(moved_to: str, source: str, destination: str) -> dict[str, Any]:
    return {"tool": "move_file", "arguments": {"source": moved_to, "destination": source}}


class Tidier:
    """The script. What it says comes from what its tools return."""

    def __init__(self, hub: Hub, root: Path, pace: float = 0) -> None:
        folder = Folder(root)
        self.hub, self.root, self.pace = hub, folder.root, pace
        self._people_stepped_in = False
        self.list_files = hub.tool(folder.list_files, read_only=True, open_world=False)
        self.find_duplicates = hub.tool(folder.find_duplicates, read_only=True, open_world=False)
        self.move_file = hub.tool(
            folder.move_file, destructive=False, open_world=False, undo=move_back
        )
        self.delete_files = hub.tool(folder.delete_files, destructive=True, open_world=False)

    def work(self) -> str:
        with self.hub.run(TITLE) as run:
            run.log("This is a scripted demo agent. It uses no model, and its calls are real.")
            run.plan(PLAN)
            before = self._survey(run)
            groups = self._compare(run)
            self._archive(run, before)
            ok = self._delete(run, groups)
            summary = self._check(run, before)
            run.finish(summary, ok=ok)
            return summary

    def _survey(self, run: Run) -> list[File]:
        self._step(run, 0)
        files = self.list_files(str(self.root))
        size = sum(file.size for file in files)
        self._think(run, f"The folder holds {count(len(files), 'file')}, {size:,} bytes in all.")
        return files

    def _compare(self, run: Run) -> list[list[str]]:
        self._step(run, 1)
        groups = self.find_duplicates(str(self.root))
        if groups:
            self._think(run, f"{self._pairs(groups)} I will keep the oldest of each.")
        else:
            self._think(run, "No two files have the same content.")
        return groups

    def _archive(self, run: Run, files: list[File]) -> None:
        self._step(run, 2)
        logs = [file for file in files if fnmatch(self._name(file.path), "logs/*.log")]
        stale = [file for file in logs if file.age_days > STALE_DAYS]
        self._think(
            run,
            f"Of {count(len(logs), 'log')}, {len(stale)} had no write in {STALE_DAYS} days. "
            "Moving a log to archive/ can be undone.",
        )
        for file in stale:
            move = run.bind(self.move_file, rationale=f"Last written {file.age_days} days ago.")
            try:
                move(file.path, str(self.root / "archive" / Path(file.path).name))
            except (Refused, OSError, ValueError) as error:
                self._think(run, f"I did not move {self._name(file.path)}. {error}")
            time.sleep(self.pace / 2)

    def _delete(self, run: Run, groups: list[list[str]]) -> bool:
        """False if the delete was allowed and then went wrong."""
        self._step(run, 3)
        copies = [path for group in groups for path in group[1:]]
        if not copies:
            return True
        self._think(run, f"Deleting {count(len(copies), 'file')} cannot be undone.")
        if self._people_stepped_in:
            # Someone may have removed an original by hand, which would make its copy the last.
            groups = self.find_duplicates(str(self.root))
            copies = [path for group in groups for path in group[1:]]
            if not copies:
                self._think(run, "I looked again, and there are no duplicates any more.")
                return True
        rationale = f"{self._pairs(groups)} The oldest of each stays."
        try:
            deleted = run.bind(self.delete_files, rationale=rationale, confidence=0.95)(copies)
        except Refused as error:
            self._think(run, f"{error} I will not ask again.")
        except (OSError, ValueError) as error:
            self._think(run, f"The delete failed: {error}")
            return False
        else:
            self._think(run, f"I deleted {self._names(deleted) or 'nothing'}.")
        return True

    def _check(self, run: Run, before: list[File]) -> str:
        self._step(run, 4)
        after = self.list_files(str(self.root))
        left = [path for group in self.find_duplicates(str(self.root)) for path in group[1:]]
        new = {file.path for file in after} - {file.path for file in before}
        archived = [path for path in new if Path(path).is_relative_to(self.root / "archive")]
        summary = (
            f"The folder went from {count(len(before), 'file')} to {len(after)}: "
            f"{len(archived)} archived, {len(before) - len(after)} deleted. "
        )
        summary += f"Duplicates left: {self._names(left)}." if left else "No duplicates are left."
        self._think(run, summary)
        run.step("Done", progress=1)
        return summary

    def _step(self, run: Run, number: int) -> None:
        run.step(PLAN[number], progress=number / len(PLAN))
        time.sleep(self.pace)

    def _think(self, run: Run, text: str) -> None:
        for message in run.take_messages():
            self._people_stepped_in = True
            run.reasoning(self._reply(message))
        run.reasoning(text)
        time.sleep(self.pace)

    def _reply(self, message: Message) -> str:
        who = message.author or "A person"
        said = f' They said: "{message.text}"' if message.text else ""
        match message.kind:
            case "edit":
                return f"{who} edited my call to {message.data['tool']}.{said}"
            case "hand_back":
                calls = count(len(message.data.get("calls", [])), "call")
                return f"{who} handed control back after {calls} by hand.{said}"
            case "feedback":
                return f'{who} says: "{message.text}" I am a script, so I cannot act on it.'
            case _:
                return str(message)

    def _pairs(self, groups: list[list[str]]) -> str:
        return " ".join(
            f"{self._name(copy)} has the same content as {self._name(group[0])}."
            for group in groups
            for copy in group[1:]
        )

    def _name(self, path: str) -> str:
        return Path(path).relative_to(self.root).as_posix()

    def _names(self, paths: list[str]) -> str:
        return ", ".join(self._name(path) for path in paths)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def definitions(folder: Path) -> list[dict[str, Any]]:
    """The tool definitions that the agent announces. Needs no hub."""
    return Tidier(Hub(), folder).hub.definitions()


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--pace",
    type=click.FloatRange(0, 60),
    default=0.8,
    show_default=True,
    metavar="SECONDS",
    help="The pause after each thing the agent says.",
)
def main(folder: Path, pace: float) -> None:
    """Tidy FOLDER under the hub at WISHUB_URL. This is a script, not a model."""
    # Leave through the `with` block, which withdraws a waiting call and ends the run.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        click.echo(Tidier(Hub(), folder, pace).work())
    except RunEnded as error:
        click.echo(error)
    except HubError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
