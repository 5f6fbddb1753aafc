"""Printing for people and for scripts. Much of it is an agent's text, which must stay text."""

import json
import sys
from collections.abc import Sequence
from datetime import datetime
from typing import IO, Any

import click

Json = dict[str, Any]

INTERRUPTED = 130


class Failure(click.ClickException):
    def __init__(self, code: str, message: str, details: Any = None, *, status: int = 1) -> None:
        super().__init__(message)
        self.code, self.details = code, details
        self.exit_code = status  # type: ignore[misc]
        self.as_json = False

    def show(self, file: IO[Any] | None = None) -> None:
        if self.as_json:
            details = {"details": self.details} if self.details else {}
            emit({"error": {"code": self.code, "message": self.message} | details})
        else:
            say(f"Error: {self.message}", err=True)


class JsonCommand(click.Command):
    """Has ``--json``, which also covers its failures."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params.append(click.Option(["--json", "as_json"], is_flag=True, help="Print JSON."))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        as_json = "--json" in args
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            failure = misuse(error.format_message())
            failure.as_json = as_json
            raise failure from None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Failure as failure:
            failure.as_json = ctx.params["as_json"]
            raise
        except (KeyboardInterrupt, click.Abort):
            ctx.exit(INTERRUPTED)


def misuse(message: str) -> Failure:
    return Failure("usage", message, status=2)


def emit(value: Json) -> None:
    # ASCII only, so JSON is as safe on a terminal as the rest.
    click.echo(json.dumps(value))


def say(line: str = "", *, err: bool = False) -> None:
    """Always one line, so that no text can pose as a line of ours."""
    encoding = (sys.stderr if err else sys.stdout).encoding or "ascii"
    click.echo(_escaped(line).encode(encoding, "backslashreplace").decode(encoding), err=err)


def table(rows: Sequence[Sequence[object]]) -> None:
    cells = [[_escaped(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say("  ".join(map(str.ljust, row, widths)).rstrip())


def compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def cut(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"


def local(timestamp: str, form: str = "%Y-%m-%d %H:%M") -> str:
    return datetime.fromisoformat(timestamp).astimezone().strftime(form)


def _escaped(text: str) -> str:
    # JSON's own escapes, so that printed arguments can be pasted into --arguments.
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in text)
