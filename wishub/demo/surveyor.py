"""A scripted worker that takes inventories. No model is involved; the files and the calls are real.

Run it with ``python -m wishub.demo.surveyor FOLDER``. It uses only the public client.
"""

import hashlib
import os
import re
from pathlib import Path
from string import Template
from typing import Any

import click

from wishub.client import GiveUp, Hub, Task, Unit
from wishub.demo import working
from wishub.demo.agent import Folder, count

TYPE = "surveyor"
EXAMPLE = "Take an inventory of the folder"
SKILL_NAME = "folder-inventory"
TEMPLATE = "assets/inventory.md"
SKILL = {
    "skill_md": f"""\
---
name: {SKILL_NAME}
description: Take an inventory of a folder, with each file's SHA-256 checksum. Use when asked \
for an inventory, a manifest or checksums.
---

# Take an inventory of a folder

1. Work out the SHA-256 of every file, and save them in a checkpoint.
2. Fill in `{TEMPLATE}`, with one row for each file, and write it under `inventories/`.
3. Read it back and compare it with the files. Cite that check as evidence.
""",
    "files": {TEMPLATE: {"text": "# Inventory\n\n| File | SHA-256 |\n|---|---|\n$rows\n"}},
}
PLAN = ["Work out each file's checksum", "Write the inventory", "Compare it with the files"]

_ASKS_FOR_ONE = re.compile(r"inventor|manifest|checksum|清单|盘点|校验和", re.IGNORECASE)
_ROW = re.compile(r"^\| (.+) \| ([0-9a-f]{64}) \|$", re.MULTILINE)
_INVENTORIES = "inventories"


class Stock(Folder):
    """The worker's tools."""

    def checksum_files(self, path: str) -> dict[str, str]:
        """Give the SHA-256 of every file under a folder, by name. Inventories are left out."""
        return {
            file.relative_to(self.root).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest()
            for file in self._files(path)
            if not file.is_relative_to(self.root / _INVENTORIES)
        }

    def create_file(self, path: str, text: str) -> str:
        """Write a new text file. Never overwrites."""
        file = self._inside(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as opened:
            opened.write(text)
        return str(file)

    def verify_inventory(self, path: str) -> dict[str, Any]:
        """Compare an inventory with the files as they are now."""
        listed, found = dict(_ROW.findall(self.read_file(path))), self.checksum_files(".")
        wrong = sorted({name for name, _ in listed.items() ^ found.items()})
        return {"passed": not wrong, "files": len(found), "wrong": wrong}


class Surveyor:
    """The script. What it says comes from what its tools return."""

    def __init__(self, hub: Hub, root: Path, pace: float = 0) -> None:
        stock = Stock(root)
        self.hub, self.root, self.pace = hub, stock.root, pace
        self.checksum_files = hub.tool(stock.checksum_files, read_only=True, open_world=False)
        self.create_file = hub.tool(stock.create_file, destructive=False, open_world=False)
        self.verify_inventory = hub.tool(stock.verify_inventory, read_only=True, open_world=False)

    def work(self, task: Task) -> str:
        asked = str(task.data.get("prompt") or task.title)
        if not _ASKS_FOR_ONE.search(asked):
            raise GiveUp(
                "I am a script with no model, and my one job is to take an inventory of the "
                f'demo\'s folder. I did nothing. Try "{EXAMPLE}".'
            )
        task.log(
            "This is a scripted demo worker: whatever else was asked, it only takes an inventory. "
            f"Its calls are real. Kill process {os.getpid()} to see another worker take over."
        )
        task.phase("plan")
        skill = self._find_skill(task, asked)
        self._plan(task)

        task.phase("implement")
        inventory = self._write(task, skill, self._checksums(task))

        task.phase("test")
        self._step(task, 2)
        check = self.verify_inventory(str(inventory))
        name, files = inventory.relative_to(self.root).as_posix(), count(check["files"], "file")
        said = f"Compared {name} with {files}."
        task.evidence(said, action=self.verify_inventory, passed=check["passed"])
        if not check["passed"]:
            raise GiveUp(f"{name} does not match these files: {', '.join(check['wrong'])}.")

        task.phase("refine")
        task.critique("Hidden files and links are left out, and any later change outdates it.")
        task.evidence("It has the form of this skill's template.", unit=skill)
        task.step("Done", progress=1)
        return f"Listed {files} with their checksums in {inventory}."

    def _find_skill(self, task: Task, asked: str) -> Unit:
        task.step("Look for a skill", progress=0)
        found = self.hub.search_units(f"inventory {asked}", kind="skill")
        for hit in found[:5]:
            if hit["name"] == SKILL_NAME and TEMPLATE in (skill := task.load_unit(hit["id"])).files:
                task.reasoning(
                    f"The search found {count(len(found), 'skill')}. I can follow {skill.name}."
                )
                return skill
        raise GiveUp(f"I need the skill {SKILL_NAME} with its {TEMPLATE}, and found none.")

    def _plan(self, task: Task) -> None:
        if "options" in task.risk["expects"]:
            task.options(
                [
                    {"name": "Sizes and dates", "pros": "Reads no file", "cons": "Misses edits"},
                    {"name": "Checksums", "pros": "Shows any change", "cons": "Reads every file"},
                ],
                chosen="Checksums",
                why="They are what the skill asks for.",
            )
        if not task.risk["confirms_plan"]:
            task.plan(PLAN)
        elif task.confirm_plan(PLAN, estimated_cost=0, risks=["It adds one file."]) != PLAN:
            raise GiveUp("The plan was changed. I am a script, so I can follow only my own.")

    def _checksums(self, task: Task) -> dict[str, str]:
        if saved := task.last_checkpoint:
            task.reasoning(f"This is attempt {task.attempt}. I go on from: {saved.text}")
            return dict(saved.data)
        self._step(task, 0)
        checksums = self.checksum_files(str(self.root))
        task.checkpoint(f"I have the checksums of {count(len(checksums), 'file')}.", checksums)
        return checksums

    def _write(self, task: Task, skill: Unit, checksums: dict[str, str]) -> Path:
        self._step(task, 1)
        rows = "\n".join(f"| {name} | {checksum} |" for name, checksum in sorted(checksums.items()))
        text = Template(skill.files[TEMPLATE].decode()).safe_substitute(rows=rows)
        # Every attempt makes the same call, so the hub can tell that it has been made.
        inventory = self.root / _INVENTORIES / f"inventory-{task.run_id[-12:]}.md"
        self.create_file(str(inventory), text)
        return inventory

    def _step(self, task: Task, number: int) -> None:
        task.step(PLAN[number], progress=(number + 1) / (len(PLAN) + 1))
        task.sleep(self.pace)


def definitions(folder: Path) -> list[dict[str, Any]]:
    """The tool definitions that the worker announces. Needs no hub."""
    return Surveyor(Hub(), folder).hub.definitions()


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--pace",
    type=click.FloatRange(0, 60),
    default=3,
    show_default=True,
    metavar="SECONDS",
    help="The pause at each step.",
)
@working.attached_option
def main(folder: Path, pace: float, attached: bool) -> None:
    """Take inventories of FOLDER for the hub at WISHUB_URL. This is a script, not a model."""
    hub = Hub()
    working.serve(hub, Surveyor(hub, folder, pace).work, attached=attached)


if __name__ == "__main__":
    main()
