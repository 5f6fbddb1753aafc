"""Hold skills to what the strictest client accepts."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from apps.skills.bundles import group
from apps.skills.model import MANIFEST, Skill, SkillError
from apps.skills.paths import shown
from apps.skills.reading import listed


@dataclass(frozen=True)
class Checked:
    """`path` is "" for a skill at the top of its source."""

    path: str
    skill: Skill | None
    errors: list[str]
    warnings: list[str]


def validate(source: Path) -> Iterator[Checked]:
    with listed(source) as (entries, origin):
        bundles, refused = group(entries)
        if not bundles:
            raise SkillError(f"{origin.label} holds no {MANIFEST}.")
        for bundle in bundles:
            path = shown("/".join(bundle.root))
            try:
                skill, notes = bundle.load(origin)
            except SkillError as error:
                yield Checked(path, None, [str(error)], [])
            else:
                errors = [str(note) for note in notes if note.invalid]
                yield Checked(path, skill, errors, [str(n) for n in notes if not n.invalid])
        for found in refused:
            yield Checked(found.path, None, [found.error], [])
