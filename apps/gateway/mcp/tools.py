"""The four tools."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Generic, TypeVar

from mcp import types
from pydantic import ValidationError

from apps.core import payloads
from apps.core.errors import Invalid
from apps.gateway.mcp import inputs, proposing, reading
from apps.gateway.mcp.visits import Visit
from apps.search import services as searching
from apps.wisunits import ratings, selectors

A = TypeVar("A", bound=inputs.Arguments)


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    title: str
    description: str
    takes: type[A]
    does: Callable[[Visit, A], dict[str, Any]]
    # The REST operation whose scope it needs.
    like: str
    read_only: bool
    destructive: bool = False

    @cached_property
    def definition(self) -> types.Tool:
        annotations = types.ToolAnnotations(
            title=self.title,
            read_only_hint=self.read_only,
            destructive_hint=self.destructive,
            idempotent_hint=True,
            open_world_hint=False,
        )
        return types.Tool(
            name=self.name,
            title=self.title,
            description=self.description,
            input_schema=self.takes.model_json_schema(),
            annotations=annotations,
        )

    def call(self, visit: Visit, arguments: dict[str, Any]) -> dict[str, Any]:
        visit.caller.require_scope(self.like)
        # The SDK's parser allows deeper nesting than the hub does, and NaN.
        if not payloads.is_storable(payloads.loads(payloads.dumps(arguments))):
            raise Invalid("Text may not hold NUL characters or lone surrogates.")
        try:
            given = self.takes.model_validate(arguments)
        except ValidationError as error:
            raise Invalid(" ".join(map(self._explained, error.errors()[:5]))) from None
        return self.does(visit, given)

    def _explained(self, problem: Any) -> str:
        where = payloads.shorten(".".join(map(str, problem["loc"])), 200)
        cause = problem["msg"].removeprefix("Value error, ").removesuffix(".")
        if problem["type"] == "extra_forbidden" and len(problem["loc"]) == 1:
            cause = f"Unknown argument. The arguments are {', '.join(self.takes.model_fields)}"
        elif problem["type"] == "model_type":
            cause = 'A file is an object such as {"text": "…"}, or null'
        return f"{where}: {cause}." if where else f"{cause}."


def _search(visit: Visit, given: inputs.Search) -> dict[str, Any]:
    found = searching.search(visit.caller, **given.model_dump(exclude_none=True))
    items = [
        {
            "id": hit.unit.pk,
            "name": str(hit.unit),
            "kind": hit.unit.kind,
            "version": hit.unit.version,
            "title": hit.unit.title,
            "description": hit.unit.description,
            "score": hit.score,
        }
        for hit in found.hits
    ]
    end = given.offset + len(items)
    has_more = bool(items) and end < found.total
    return {
        "total": found.total,
        "count": len(items),
        "offset": given.offset,
        "items": items,
        "has_more": has_more,
        "next_offset": end if has_more else None,
        "semantic": found.semantic,
    }


def _fetch(visit: Visit, given: inputs.Fetch) -> dict[str, Any]:
    visit = replace(visit, run=given.run_id or visit.run)
    read = partial(reading.page_of, path=given.path, part=given.part, offset=given.offset)
    page = visit.load(selectors.unit(visit.caller, given.unit), read, given.version)
    return page | {"run_id": visit.run or None}


def _feedback(visit: Visit, given: inputs.Feedback) -> dict[str, Any]:
    visit = replace(visit, run=given.run_id or visit.run)
    unit = selectors.unit(visit.caller, given.unit)
    used = visit.version_of(unit, given.version)
    rating = ratings.rate(
        actor=visit.caller,
        ref=unit.pk,
        version=str(used.pk),
        score=given.score,
        comment=given.comment,
    )
    return {"id": unit.pk, "name": str(unit), "version": used.number, "score": rating.score}


_TOOLS: list[Tool[Any]] = [
    Tool(
        "wishub_search",
        "Search skills and units",
        "Find the team's published skills and knowledge units, best match first. Search before you "
        "work something out yourself, and before you propose a skill. Read a match with "
        "wishub_fetch. If `semantic` is false only words were matched, so try synonyms too.",
        inputs.Search,
        _search,
        like="units.search",
        read_only=True,
    ),
    Tool(
        "wishub_fetch",
        "Read a skill or unit",
        "Read a skill's SKILL.md with a list of its first files, or another unit's JSON document. "
        "Give `path` to read one file. While `has_more` is true, call again with `offset`. Pass "
        "the `version` that you got to later calls, so that all parts belong together. In a run, "
        "the hub notes which version you read.",
        inputs.Fetch,
        _fetch,
        like="units.get",
        # That note is an access log. Asking a person before each read would help nobody.
        read_only=True,
    ),
    Tool(
        "wishub_propose",
        "Propose a skill or a change",
        "Propose a new skill (`skill_md`, `files`), a new unit (`document`), or a change to one "
        "(`unit`, `base_version` and what changes). It becomes a draft for a person to review, "
        "and nothing that is served changes before then. Search first, and prefer improving a "
        "skill to adding a similar one. The reply names likely duplicates.",
        inputs.Propose,
        proposing.propose,
        like="units.create",
        read_only=False,
    ),
    Tool(
        "wishub_feedback",
        "Rate a skill or unit",
        "Rate a version that you used from 1 to 5, and say what helped or went wrong. It replaces "
        "your own earlier rating of that version.",
        inputs.Feedback,
        _feedback,
        like="units.rate",
        read_only=False,
        # The earlier rating's comment is overwritten.
        destructive=True,
    ),
]
TOOLS = {tool.name: tool for tool in _TOOLS}
