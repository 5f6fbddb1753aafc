"""`wishub score`: a task's score for a git diff. It needs no hub."""

import subprocess
from typing import IO

import click

from apps.scheduling import diffs, scoring
from wishub.cli._output import Failure, JsonCommand, emit, misuse, say, table

# Whatever the user's configuration says, this is the form that is read.
_GIT_DIFF = ("git", "-c", "core.quotePath=false", "diff", "--no-color", "--no-ext-diff")
_PLAIN = ("--no-textconv", "--no-relative", "--src-prefix=a/", "--dst-prefix=b/", "--find-renames")


@click.command(cls=JsonCommand)
@click.argument("revisions", required=False)
@click.option("--diff", type=click.File("rb"), help="Read this diff instead; - is stdin.")
@click.option("--clarity", type=click.IntRange(0, 2), help="0 is clear and 2 ambiguous.")
@click.option("--fail-at", type=click.IntRange(0, 10), help="Exit with 1 from this score up.")
def score(
    revisions: str | None,
    diff: IO[bytes] | None,
    clarity: int | None,
    fail_at: int | None,
    as_json: bool,
) -> None:
    """Score a change as the hub scores a task.

    REVISIONS is as for `git diff`, such as main...HEAD. By default it is what is not committed.
    """
    if revisions and diff:
        raise misuse("Give REVISIONS or --diff, not both.")
    raw = diff.read() if diff else _from_git(revisions or "HEAD")
    try:
        changes = diffs.read(_decoded(raw))
    except diffs.Unreadable as error:
        raise Failure("invalid_diff", str(error), status=2) from None
    stated = scoring.stated({} if clarity is None else {"clarity": clarity})
    scored = scoring.Score.of([*diffs.reasons(changes), *stated])
    if as_json:
        emit(
            {"score": scored.total, "dimensions": scored.dimensions}
            | {"unassessed": scored.unassessed, "band": scored.band.name}
            | {"evidence_level": scored.band.evidence_level}
            | {"reasons": [f"{reason.dimension}: {reason}" for reason in scored.reasons]}
        )
    else:
        _show(scored)
    if fail_at is not None and scored.total >= fail_at:
        raise SystemExit(1)


def _from_git(revisions: str) -> bytes:
    command = [*_GIT_DIFF, *_PLAIN, "--end-of-options", revisions, "--"]
    try:
        ran = subprocess.run(command, capture_output=True)
    except OSError:
        raise Failure("no_git", "git is not installed. Use --diff.", status=2) from None
    if ran.returncode:
        cause = ran.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise Failure("git_failed", f"git diff failed: {cause}", status=2)
    return ran.stdout


def _decoded(raw: bytes) -> str:
    # PowerShell saves a command's output as UTF-16.
    encoding = "utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    return raw.decode(encoding, "replace").replace("\r\n", "\n")


def _show(scored: scoring.Score) -> None:
    rows = []
    for name, points in scored.dimensions.items():
        first, *more = [str(r) for r in scored.reasons if r.dimension == name] or ["Not assessed."]
        rows += [(name, str(points), first), *(("", "", reason) for reason in more)]
    table(rows)
    band = scored.band
    say(f"Score {scored.total} of 10: {band.name}. It needs evidence L{band.evidence_level}.")
