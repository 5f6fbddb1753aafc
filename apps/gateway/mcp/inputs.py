"""What the tools take. The descriptions are written for a model."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from apps.core import limits

_UNIT = "A unit's id, such as ku_20270305_042, or its name as `namespace:name`."

Ref = Annotated[str, Field(min_length=1, max_length=140)]
Number = Annotated[str, Field(min_length=1, max_length=40)]
Name = Annotated[str, Field(min_length=1, max_length=64)]
Tag = Annotated[str, Field(min_length=1, max_length=100)]
Offset = Annotated[int, Field(ge=0, le=limits.MAX_INTEGER)]
RunId = Annotated[
    str | None,
    Field(max_length=36, description="Your WisHub run, if you were told its id. Never guess one."),
]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Search(Arguments):
    query: str = Field(
        min_length=1, max_length=1000, description="The problem in your own words, or keywords."
    )
    namespace: Name | None = None
    kind: Literal["skill", "unit"] | None = None
    tags: list[Tag] | None = Field(None, max_length=20, description="Any one of them matches.")
    limit: int = Field(10, ge=1, le=limits.MAX_PAGE_SIZE)
    offset: Offset = 0


class Fetch(Arguments):
    unit: Ref = Field(description=_UNIT)
    version: Number | None = Field(
        None, description="By default the current one, or the one that your run loaded first."
    )
    path: str | None = Field(
        None, min_length=1, max_length=400, description="One of its files, such as scripts/run.sh."
    )
    part: Literal["document", "files"] | None = Field(
        None, description="Instead of `path`: the whole JSON document, or the list of all files."
    )
    offset: Offset = Field(0, description="The `next_offset` of the page before.")
    run_id: RunId = None

    @model_validator(mode="after")
    def _one_thing(self) -> Self:
        if self.path and self.part:
            raise ValueError("Give `path` or `part`, not both.")
        return self


class File(Arguments):
    text: str | None = None
    base64: str | None = Field(None, description="Instead of `text`, for a binary file.")
    executable: bool | None = Field(None, description="By default, as the file was before.")


class Propose(Arguments):
    skill_md: str | None = Field(
        None,
        min_length=1,
        description="A whole SKILL.md: YAML frontmatter with name and description, then Markdown.",
    )
    files: dict[str, File | None] | None = Field(
        None, description="By path. Null removes a file, and those left out stay as they are."
    )
    document: dict[str, Any] | None = Field(
        None,
        description=(
            "Top-level keys of the unit's document, each replacing the old one whole. A new unit "
            'that is no skill needs at least {"layer_1": {}, "layer_2": {}, "layer_3": {"title": '
            '"…", "description": "…"}}.'
        ),
    )
    unit: Ref | None = Field(None, description=f"Only for a change. {_UNIT}")
    base_version: Number | None = Field(None, description="With `unit`: the version you fetched.")
    namespace: Name | None = Field(None, description="Only for a new one. By default `default`.")
    note: str = Field("", max_length=2000, description="Tells the reviewer what changed, and why.")
    run_id: RunId = None

    @model_validator(mode="after")
    def _new_or_changed(self) -> Self:
        if bool(self.unit) != bool(self.base_version):
            raise ValueError("A change needs both `unit` and `base_version`; a new unit, neither.")
        if self.unit and self.namespace:
            raise ValueError("A change cannot move a unit: leave out `namespace`.")
        if not (self.skill_md or self.document or (self.unit and self.files)):
            raise ValueError("Give `skill_md` for a skill, or `document` for another unit.")
        return self


class Feedback(Arguments):
    unit: Ref = Field(description=_UNIT)
    score: int = Field(ge=1, le=5, description="1: it misled you. 5: it solved the problem.")
    comment: str = Field("", max_length=10_000, description="What worked, or what went wrong.")
    version: Number | None = Field(
        None, description="The one you used. By default, the one that wishub_fetch would give."
    )
    run_id: RunId = None
