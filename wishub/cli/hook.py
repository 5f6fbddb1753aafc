"""``wishub hook``."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from wishub._hook import install as installer
from wishub._hook import main
from wishub._hook.errors import HookError


def _seconds(ctx: click.Context, param: click.Parameter, value: float) -> float:
    # "nan" passes every range check.
    if value != value:
        raise click.BadParameter("It must be a number.")
    return value


_hold = click.option(
    "--hold",
    type=click.FloatRange(0, main.LONGEST_HOLD),
    callback=_seconds,
    default=main.DEFAULT_HOLD,
    show_default=True,
    metavar="SECONDS",
    help="How long a call waits for a person before the model is told that it is pending.",
)


def _which_settings(command: Callable[..., Any]) -> Callable[..., Any]:
    host = click.argument("host", type=click.Choice(["claude-code"]), expose_value=False)
    scope = click.option(
        "--scope",
        type=click.Choice(["user", "project", "local"]),
        help="Your settings for all projects (the default), this folder's shared settings, or "
        "your own for this folder.",
    )
    settings = click.option(
        "--settings",
        type=click.Path(dir_okay=False, path_type=Path),
        help="A settings file, in place of a scope.",
    )
    return host(scope(settings(command)))


def _path(scope: str | None, settings: Path | None) -> Path:
    if scope and settings:
        raise click.UsageError("Give --scope or --settings, not both.")
    return settings.expanduser() if settings else installer.settings_path(scope or "user")


@contextmanager
def _in_one_line() -> Iterator[None]:
    try:
        yield
    except (HookError, OSError) as error:
        raise click.ClickException(str(error)) from None


@click.group()
def hook() -> None:
    """Put Claude Code behind the gate."""


@hook.command("claude-code")
@_hold
@click.option(
    "--config",
    metavar="FILE",
    help="A file with the hub's address and key, in place of WISHUB_URL and WISHUB_KEY.",
)
def claude_code(hold: float, config: str | None) -> None:
    """Answer one event. Claude Code runs this, with the event on standard input."""
    raise SystemExit(main.run(hold, config))


@hook.command()
@_which_settings
@_hold
def install(scope: str | None, settings: Path | None, hold: float) -> None:
    """Add the hook to Claude Code's settings, for the agent of WISHUB_URL and WISHUB_KEY."""
    path = _path(scope, settings)
    with _in_one_line():
        done = installer.install(path, hold)
    click.echo(f"Installed the hook in {path}." if done.changed else f"{path} is up to date.")
    click.echo(f"The address and key are in {done.config}.")
    click.echo(f"Verify the agent's tools at {done.url}, then start a new Claude Code session.")
    if done.hooks_are_off:
        click.echo('Warning: nothing is gated while that file sets "disableAllHooks".', err=True)
    if scope == "project":
        click.echo(
            "Warning: the hook names paths on this machine. Committed, it blocks every call of "
            "anyone who lacks them. --scope local is for you alone.",
            err=True,
        )


@hook.command()
@_which_settings
def uninstall(scope: str | None, settings: Path | None) -> None:
    """Take the hook out of Claude Code's settings, and delete its saved key."""
    path = _path(scope, settings)
    with _in_one_line():
        was_there = installer.uninstall(path)
    click.echo(f"Removed the hook from {path}." if was_there else f"The hook is not in {path}.")
