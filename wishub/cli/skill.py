import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wishub.cli._output import Failure, Json, JsonCommand, emit, misuse, say

if TYPE_CHECKING:
    from apps.skills import Layout

_PATH = click.Path(path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)


def _public_key(_context: click.Context, option: click.Parameter, given: str | None) -> str | None:
    if given is not None and not re.fullmatch(r"[0-9a-f]{64}", given := given.strip().lower()):
        raise click.BadParameter("A public key is 64 hex digits.", param=option)
    return given


@click.group()
def skill() -> None:
    """Write skills, and move them in and out of the hub.

    With WISHUB_KEY set, the commands use the hub at WISHUB_URL. Without it, they work on this
    machine's own data. init, validate and package need no hub.
    """


@skill.command("import", cls=JsonCommand)
@click.argument("source")
@click.option("--namespace", help="The namespace to import into.")
@click.option("--ref", help="The branch, tag or commit of a git URL.")
def import_(source: str, namespace: str | None, ref: str | None, as_json: bool) -> None:
    """Import a folder tree, a SKILL.md, a .skill, a zip or a git URL.

    With an operator's key in WISHUB_KEY, the skills go to the hub at WISHUB_URL. With no key they
    go straight into the hub whose data is on this machine.
    """
    from apps import skills
    from wishub.cli import _skill_git, _skill_hub

    with _reported(), _skill_git.on_disk(source, ref) as path, _skill_hub.connect() as hub:
        shown = sys.stderr.isatty()
        with click.progressbar(
            hub.import_skills(skills.read(path), namespace),
            length=skills.count(path) if shown else None,
            label="Importing",
            show_pos=True,
            file=sys.stderr,
            hidden=not shown,
        ) as progress:
            results = list(progress)
    _report(results, ("imported", "unchanged", "failed"), "path", as_json=as_json)


@skill.command(cls=JsonCommand)
@click.argument("ref", metavar="ID")
@click.option("--output", type=_FOLDER, default=".", help="Where to write NAME/ or NAME.zip.")
@click.option("--version", help="A version other than the current one.")
@click.option(
    "--zip",
    "layout",
    type=click.Choice(["folder", "root"]),
    help="Write an archive, with SKILL.md in a folder or at its root.",
)
@click.option("--force", is_flag=True, help="Replace a folder that holds something else.")
def export(
    ref: str, output: Path, version: str | None, layout: "Layout | None", force: bool, as_json: bool
) -> None:
    """Write a skill to disk. ID may also be its name, or NAMESPACE:NAME."""
    from wishub.cli import _skill_disk, _skill_hub

    with _reported(), _skill_hub.connect() as hub:
        data = hub.archive(ref, version, layout or "folder")
        name, files = _skill_disk.unpacked(data)
        path = output / (f"{name}.zip" if layout else name)
        if layout:
            _skill_disk.write_file(path, data)
        elif force or _skill_disk.digest_on_disk(path) in (None, _skill_disk.digest(files)):
            _skill_disk.write_folder(path, files)
        else:
            raise Failure("exists", f"{path} holds something else. Use --force to replace it.")
    _wrote(name, path, as_json=as_json)


@skill.command(cls=JsonCommand)
@click.argument("refs", metavar="[NAME]...", nargs=-1)
@click.option("--namespace", help="Where the names are. Without names: all of its skills.")
@click.option("--output", type=_FOLDER, default=".claude/skills", show_default=True)
@click.option("--force", is_flag=True, help="Overwrite local changes.")
@click.option(
    "--public-key",
    "pinned",
    envvar="WISHUB_PUBLIC_KEY",
    show_envvar=True,
    callback=_public_key,
    help="Accept only what this key signed. By default, the key of the folder's first pull.",
)
def pull(
    refs: tuple[str, ...],
    namespace: str | None,
    output: Path,
    force: bool,
    pinned: str | None,
    as_json: bool,
) -> None:
    """Install skills into an agent's skills folder. With no names, update those installed."""
    from wishub.cli import _skill_hub, _skill_pull

    with _reported(), _skill_hub.connect() as hub:
        results = _skill_pull.pull(hub, output, refs, namespace, force=force, pinned=pinned)
    if not as_json:
        for result in results:
            if result["status"] in ("installed", "updated"):
                say(f"{result['name']}: {result['status']} {result['version']}")
    _report(results, ("installed", "updated", "unchanged", "failed"), "name", as_json=as_json)


@skill.command("public-key", cls=JsonCommand)
def public_key(as_json: bool) -> None:
    """Print the key that checks the hub's signatures."""
    from wishub.cli import _skill_hub

    with _skill_hub.connect() as hub:
        key = hub.public_key()
    if as_json:
        emit({"public_key": key})
    else:
        say(key)


@skill.command(cls=JsonCommand)
@click.option(
    "--earlier-key",
    callback=_public_key,
    help="The hub's public key before its secret key changed.",
)
def sign(earlier_key: str | None, as_json: bool) -> None:
    """Sign published versions that have no signature, or one by an earlier key. For admins."""
    from wishub.cli import _skill_hub

    with _skill_hub.connect() as hub:
        results = hub.sign(earlier_key)
    named = [each | {"name": f"{each['wisunit_id']} {each['version']}"} for each in results]
    _report(results if as_json else named, ("signed", "failed"), "name", as_json=as_json)


@skill.command(cls=JsonCommand)
@click.argument("name")
@click.option("--path", "parent", type=_FOLDER, default=".", help="Where to make NAME/.")
def init(name: str, parent: Path, as_json: bool) -> None:
    """Start a new skill."""
    from apps import skills
    from wishub.cli import _skill_disk

    if not name or name != skills.strict_name(name):
        example = skills.strict_name(name) or "release-notes"
        raise misuse(f"A name has at most 64 of a-z, 0-9 and single hyphens, like {example}.")
    path = parent / name
    with _reported():
        if path.exists() or path.is_symlink():
            raise Failure("exists", f"{path} already exists.")
        files = {skills.MANIFEST: skills.File(skills.render(skills.starter(name)))}
        _skill_disk.write_folder(path, files, empty=("scripts", "references", "assets"))
    _wrote(name, path, as_json=as_json)


@skill.command(cls=JsonCommand)
@click.argument("path", type=_PATH, default=".")
def validate(path: Path, as_json: bool) -> None:
    """Check that every client can load the skills at PATH."""
    from apps import skills

    with _reported():
        results = [
            {
                "path": str(path / each.path if path.is_dir() else each.path or path),
                "status": "invalid" if each.errors else "valid",
                "errors": each.errors,
                "warnings": each.warnings,
            }
            for each in skills.validate(path)
        ]
    _report(results, ("valid", "invalid"), "path", as_json=as_json)


@skill.command(cls=JsonCommand)
@click.argument("path", type=_PATH, default=".")
@click.argument("folder", metavar="[OUTPUT]", type=_FOLDER, required=False)
@click.option("--output", type=_FOLDER, help="The same as OUTPUT.")
def package(path: Path, folder: Path | None, output: Path | None, as_json: bool) -> None:
    """Validate the skill at PATH, and write it to OUTPUT/NAME.skill."""
    from apps import skills
    from wishub.cli import _skill_disk

    with _reported():
        checked, *others = skills.validate(path)
        if others:
            raise misuse(f"{path} holds more than one skill. Give the folder of one.")
        if checked.errors or checked.skill is None:
            message = f"{path} is not valid. {' '.join(checked.errors)}"
            raise Failure("invalid_skill", message, {"errors": checked.errors})
        for warning in checked.warnings:
            say(f"warning: {warning}", err=True)
        name = checked.skill.name
        target = (output or folder or Path()) / f"{name}.skill"
        # Packaging from within the skill's folder leaves the last package among its files.
        if (top := (path / checked.path).resolve()) in target.resolve().parents:
            checked.skill.files.pop(target.resolve().relative_to(top).as_posix(), None)
        _skill_disk.write_file(target, skills.archive(checked.skill, "folder"))
    _wrote(name, target, as_json=as_json)


@contextmanager
def _reported() -> Iterator[None]:
    from apps.skills import SkillError

    try:
        yield
    except SkillError as error:
        raise Failure("invalid_skill", str(error)) from None
    except OSError as error:
        raise Failure("file_error", f"{error.filename or 'A file'}: {error.strerror}.") from None


def _wrote(name: str, path: Path, *, as_json: bool) -> None:
    if as_json:
        emit({"name": name, "path": str(path)})
    else:
        say(f"Wrote {path}")


def _report(results: list[Json], statuses: tuple[str, ...], label: str, *, as_json: bool) -> None:
    """Ends the command, with status 1 if any result has the last of the `statuses`."""
    counts = Counter(result["status"] for result in results)
    if as_json:
        emit({status: counts[status] for status in statuses} | {"results": results})
    else:
        for result in results:
            for kind, text in _remarks(result):
                say(f"{result[label]}: {kind}: {text}")
        say(", ".join(f"{counts[status]} {status}" for status in statuses) + ".")
    click.get_current_context().exit(1 if counts[statuses[-1]] else 0)


def _remarks(result: Json) -> Iterator[tuple[str, str]]:
    for error in filter(None, result.get("errors") or [result.get("error")]):
        yield "error", error
    for warning in result.get("warnings", ()):
        yield "warning", warning
    for each in result.get("duplicates", ()):
        yield "duplicate", f"It resembles {each['name']}."
