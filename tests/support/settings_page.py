"""The tables of docs/settings.md. Running this module rewrites them."""

from itertools import groupby
from pathlib import Path

from apps.configuration import kinds

PAGE = Path(__file__).parents[2] / "docs" / "settings.md"
START = "## Every setting\n"
_POLICY = {"": "yes", "unit": "yes, by unit domain", "agent_type": "yes, by agent type"}


def tables(declared):
    lines = []
    for group, settings in groupby(declared.values(), lambda setting: setting.group):
        lines += ["", f"### {group}", "", "| Variable | Default | Takes | Policy | Meaning |"]
        lines += ["|---|---|---|---|---|", *map(_row, settings)]
    return "\n".join(lines) + "\n"


def _row(setting):
    kind, takes = setting.kind, setting.kind.name
    if isinstance(kind, kinds.Number):
        takes = f"{kind.least:,} to {kind.most:,}"
    elif isinstance(kind, kinds.Choice):
        takes = ", ".join(f"`{choice}`" for choice in kind.choices)
    elif isinstance(kind, kinds.Key):
        takes = f"{kind.least} characters or more"
    elif isinstance(kind, kinds.Flag):
        takes = "`on`, `off`"
    cells = (
        f"`{setting.variable}`",
        setting.default and f"`{setting.default}`",
        takes + (", secret" if setting.secret else ""),
        _POLICY[setting.domain] if setting.policy else "",
        setting.about,
    )
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    from tests.settings import WISHUB_SETTINGS

    PAGE.write_text(PAGE.read_text().partition(START)[0] + START + tables(WISHUB_SETTINGS))
