import os
from pathlib import Path
from typing import Any

import click

from wishub.cli._rest import Rest


@click.group()
def rules() -> None:
    """Keep the hub's rules in a YAML file.

    With WISHUB_KEY set, these commands use the hub at WISHUB_URL. Without it, they work on this
    machine's own data.
    """


@rules.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
def export(file: Path | None) -> None:
    """Write every rule to FILE, or to standard output."""
    text = _ask("GET", None)["yaml"]
    if file is None:
        click.echo(text, nl=False)
        return
    try:
        file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise click.FileError(str(file), error.strerror) from None


@rules.command()
@click.argument("file", type=click.File("rb"))
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
def apply(file: Any, dry_run: bool) -> None:
    """Make the hub's rules exactly those in FILE. Rules that it lacks are deleted."""
    data = file.read()
    # PowerShell's > writes UTF-16.
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise click.ClickException(f"Line {line}: The file is not UTF-8.") from None
    report = _ask("PUT", {"yaml": text, "dry_run": dry_run})
    for what in ("created", "changed", "deleted"):
        for name in report[what]:
            click.echo(f"{what}: {name}")
    counts = ", ".join(f"{len(names)} {what}" for what, names in report.items())
    click.echo(f"Dry run, nothing was saved: {counts}." if dry_run else f"{counts}.")


def _ask(method: str, body: dict[str, Any] | None) -> Any:
    if not os.environ.get("WISHUB_KEY", "").strip():
        return _locally(body)
    return Rest().request(method, "/rules/file", body)


def _locally(body: dict[str, Any] | None) -> Any:
    from wishub.cli.local import local_hub

    with local_hub():
        from apps.core.access import SYSTEM
        from apps.policy import rule_files, rules

        if body is None:
            return {"yaml": rule_files.dump(rules.listed(SYSTEM))}
        wanted = rule_files.load(body["yaml"])
        return rules.replace_all(actor=SYSTEM, wanted=wanted, dry_run=body["dry_run"])
