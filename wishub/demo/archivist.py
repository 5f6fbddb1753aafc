"""A scripted agent that files invoices. No model is involved; the files and the calls are real.

Run it with ``python -m wishub.demo.archivist FOLDER``. It uses only the public client.
"""

import asyncio
import re
import signal
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from wishub.client import AsyncHub, AsyncRun, HubError, Refused, RunEnded
from wishub.demo import scratch
from wishub.demo.agent import Folder, count, move_back

TASK_TYPE = "filing"
PLAN = ["Read the invoice", "File it under its year"]
PURGE = "Delete the filed invoice"


class Cabinet:
    """The agent's tools. They are async, so that many runs can wait in one thread."""

    def __init__(self, root: Path) -> None:
        self._folder = Folder(root)

    async def read_file(self, path: str) -> str:
        """Read a text file."""
        return self._folder.read_file(path)

    async def move_file(self, source: str, destination: str) -> str:
        """Move a file, creating the folders it needs. Never overwrites."""
        return self._folder.move_file(source, destination)

    async def delete_file(self, path: str) -> str:
        """Delete a file for good."""
        return self._folder.delete_files([path])[0]


@dataclass(frozen=True)
class Manner:
    sloppy: bool = False
    purge: bool = False
    pace: float = 0


class Archivist:
    """The script. What it says comes from what its tools return."""

    def __init__(self, hub: AsyncHub, root: Path, manner: Manner) -> None:
        cabinet = Cabinet(root)
        self.hub, self.root, self.manner = hub, root.resolve(), manner
        self.plan = [*PLAN, PURGE] if manner.purge else PLAN
        self.read_file = hub.tool(cabinet.read_file, read_only=True, open_world=False)
        self.move_file = hub.tool(
            cabinet.move_file, destructive=False, open_world=False, undo=move_back
        )
        self.delete_file = hub.tool(cabinet.delete_file, destructive=True, open_world=False)

    async def work(self, runs: int) -> None:
        # An undo may wait for a person, so the new runs do not queue behind it.
        jobs = [self._undo_earlier_runs(), *(self._one_run() for _ in range(runs))]
        for outcome in await asyncio.gather(*jobs, return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome

    async def _undo_earlier_runs(self) -> None:
        if ran := await self.hub.serve_undos():
            click.echo(f"Ran {count(ran, 'undo call')} for earlier runs.")

    async def _one_run(self) -> None:
        name = scratch.invoice_name()
        try:
            async with self.hub.run(f"File {name}", task_type=TASK_TYPE) as run:
                await run.log(
                    "This is a scripted demo agent. It uses no model, and its calls are real."
                )
                await run.plan(self.plan)
                try:
                    summary, ok = await self._file(run, scratch.add_invoice(self.root, name)), True
                except (Refused, OSError, ValueError) as error:
                    summary, ok = f"I did not file {name}. {error}", False
                await run.step("Done", progress=1)
                await run.finish(summary, ok=ok)
        except RunEnded as error:
            summary = str(error)
        click.echo(summary)

    async def _file(self, run: AsyncRun, invoice: Path) -> str:
        await self._step(run, 0)
        dated = re.search(r"^Date: ((\d{4})-\d\d-\d\d)$", await self.read_file(str(invoice)), re.M)
        if dated is None:
            raise ValueError("It has no date.")
        year = int(dated[2]) - (7 if self.manner.sloppy else 0)
        why = f"The invoice is dated {dated[1]}, so I will file it under {year}."
        await run.reasoning(why)

        await self._step(run, 1)
        destination = self.root / "filed" / str(year) / invoice.name
        filed = Path(await run.bind(self.move_file, rationale=why)(str(invoice), str(destination)))
        summary = f"Filed {invoice.name}, dated {dated[1]}, in {self._name(filed.parent)}."
        if filed.parent.name != dated[2]:
            summary += f" That is the wrong year: it belongs under {dated[2]}."
        return f"{summary} {await self._purge(run, filed)}" if self.manner.purge else summary

    async def _purge(self, run: AsyncRun, filed: Path) -> str:
        await self._step(run, 2)
        delete = run.bind(self.delete_file, rationale="I was told to purge. This cannot be undone.")
        try:
            return f"Then I deleted {self._name(Path(await delete(str(filed))))}."
        except (Refused, OSError) as error:
            return f"It is still there. {error}"

    async def _step(self, run: AsyncRun, number: int) -> None:
        await run.step(self.plan[number], progress=number / len(self.plan))
        await asyncio.sleep(self.manner.pace)

    def _name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()


def definitions(folder: Path) -> list[dict[str, Any]]:
    """The tool definitions that the agent announces. Needs no hub."""
    return Archivist(AsyncHub(), folder, Manner()).hub.definitions()


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--runs",
    type=click.IntRange(0, 100),
    default=1,
    show_default=True,
    help="How many invoices to file at once. With 0 it only serves waiting undos.",
)
@click.option("--sloppy", is_flag=True, help="File them under a wrong year.")
@click.option("--purge", is_flag=True, help="Also ask to delete each one after filing it.")
@click.option(
    "--pace",
    type=click.FloatRange(0, 60),
    default=0.5,
    show_default=True,
    metavar="SECONDS",
    help="The pause at each step.",
)
def main(folder: Path, runs: int, sloppy: bool, purge: bool, pace: float) -> None:
    """Make up invoices in FOLDER and file them. This is a script, not a model."""
    # Leave through the `with` blocks, which withdraw waiting calls and end the runs.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        asyncio.run(Archivist(AsyncHub(), folder, Manner(sloppy, purge, pace)).work(runs))
    except HubError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
