"""Rules as a YAML file to keep in git."""

import io
from collections.abc import Iterable
from typing import Any

from rest_framework.exceptions import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError

from apps.core import limits
from apps.core.errors import Invalid
from apps.core.failures import explain
from apps.core.serializers import parse
from apps.policy import rules, yaml_lines
from apps.policy.models import Rule
from apps.policy.serializers import RuleInput


def dump(all_rules: Iterable[Rule]) -> str:
    defaults = rules.fields_of(Rule())
    entries = [
        {name: value for name, value in rules.fields_of(rule).items() if value != defaults[name]}
        for rule in all_rules
    ]
    for entry in entries:
        if "stages" in entry:
            # PostgreSQL reorders keys, which would show as a change in git.
            order = ("group", "quorum", "exclude_owner")
            entry["stages"] = [{key: stage[key] for key in order} for stage in entry["stages"]]
    yaml, text = YAML(), io.StringIO()
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump({"rules": entries}, text)
    return text.getvalue()


def load(text: str) -> list[Rule]:
    """The file's rules, or an error that names the line of its first mistake."""
    yaml = YAML()
    yaml.max_depth = limits.NESTING
    try:
        document = yaml.load(text.removeprefix("\ufeff"))
    except YAMLError as error:
        raise _mistake(*yaml_lines.of_error(error, text)) from None
    except Exception as error:
        # For these the library raises whatever comes, with no position.
        message = f"The file has a bad tag, escape or directive: {error!r}"
        raise Invalid(message, code="invalid_rules_file") from None
    # An empty file is more often an accident than a wish to delete every rule.
    if not isinstance(document, CommentedMap) or "rules" not in document:
        raise _mistake(1, "The file must start with `rules:`. For none, write `rules: []`.")
    for key in document:
        if key != "rules":
            raise _mistake(yaml_lines.of_path(document, [key]), f"{key}: Unknown field.")
    if not isinstance(document["rules"], CommentedSeq):
        raise _mistake(
            yaml_lines.of_path(document, ["rules"]), "`rules` must be a list. For none, write []."
        )
    loaded: dict[str, Rule] = {}
    for index, entry in enumerate(document["rules"]):
        where: list[Any] = ["rules", index]
        if not isinstance(entry, dict):
            raise _mistake(
                yaml_lines.of_path(document, where), "A rule needs at least a name and an effect."
            )
        try:
            rule = rules.draft(**parse(RuleInput, entry))
        except (ValidationError, Invalid) as mistake:
            refusal = explain(mistake)
            field = next(iter(refusal.details or ["stages"]))
            where += ["condition"] if refusal.code == "invalid_condition" else field.split(".")
            raise _mistake(yaml_lines.of_path(document, where), refusal.message) from None
        if rule.name in loaded:
            raise _mistake(
                yaml_lines.of_path(document, where), f"The name “{rule.name}” is used twice."
            )
        loaded[rule.name] = rule
    return list(loaded.values())


def _mistake(line: int, cause: str) -> Invalid:
    message = f"Line {line}: {cause.strip()}"
    return Invalid(message, code="invalid_rules_file", details={"line": line})
