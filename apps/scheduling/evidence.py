"""How far a run's evidence reaches, held against the hub's records. Pure functions."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils.translation import gettext_lazy as _

from apps.core import payloads

LEVELS = {
    1: _("L1, a self-check"),
    2: _("L2, reproducible steps"),
    3: _("L3, external evidence"),
    4: _("L4, a test or simulation that passed"),
}
PROBLEMS = {
    "unopened": _("Unverified: the run never opened this link."),
    "no_action": _("This run has no such action."),
    "no_unit": _("This run never loaded that unit."),
    "unsuccessful": _("That action did not succeed."),
    "failed": _("The test failed."),
    "no_test_cited": _("It names no action that ran the test."),
    "not_a_test": _("That action does not look like a test or a simulation."),
    "outdated": _("Something was changed, or a test failed, after this test."),
}
# These are not gaps but claims that the records contradict.
_UNTRUE = ("no_action", "no_unit", "unsuccessful")
_MAX_LINKS = 50

_LINK = re.compile(r"https?://[^\s<>\"'`\\\]，。；）]{1,2000}")
_TESTS = re.compile(
    r"(?<![a-z])(?:(?:py|unit|vi|doc|c)?tests?|simulat[a-z]*|dry.?run|verify|check|jest|tox|nox"
    r"|rspec|execute.unit)(?![a-z])",
    re.IGNORECASE,
)
_EXIT_STATUS = ("exit_code", "exitCode", "exit_status", "returncode")


@dataclass(frozen=True)
class Call:
    """An action of the run."""

    action_id: str
    tool: str
    commands: Sequence[str]
    arguments: Any
    output: Any
    succeeded: bool
    is_write: bool
    reaches_outside: bool
    started_at: datetime

    @property
    def is_test(self) -> bool:
        return any(_TESTS.search(name) for name in self.commands or [self.tool])

    @property
    def passed(self) -> bool:
        said = self.output if isinstance(self.output, dict) else {}
        is_denied = any(said.get(name) is False for name in ("passed", "ok", "success"))
        return self.succeeded and not is_denied and not any(map(said.get, _EXIT_STATUS))

    def opened(self) -> Iterator[str]:
        """A link in the body of a mail or a file is only mentioned."""
        for text in payloads.strings(self.arguments) if self.reaches_outside else ():
            if self.commands or _LINK.fullmatch(text):
                yield from links_in(text)


@dataclass(frozen=True)
class Claim:
    """An `evidence` event."""

    text: str
    data: dict[str, Any]
    at: datetime


@dataclass(frozen=True)
class Item:
    kind: str
    cites: str
    text: str
    # What it proves, which is nothing for one that is unverified.
    level: int
    problem: str = ""


@dataclass(frozen=True)
class Weighed:
    items: list[Item]

    @property
    def level(self) -> int:
        """Finishing counts as a self-check."""
        return max([1, *(item.level for item in self.items)])

    def suffices(self, needed: int) -> bool:
        return self.level >= needed and not any(item.problem in _UNTRUE for item in self.items)


def weigh(
    claims: Sequence[Claim], result: Any, calls: Sequence[Call], units: Collection[str]
) -> Weighed:
    """`units` holds the ids and names of those that the run loaded."""
    opened = {_bare(link) for call in calls if call.succeeded for link in call.opened()}
    by_id = {call.action_id: call for call in calls}
    failures = [claim.at for claim in claims if claim.data.get("passed") is False]
    # A write that failed or never reported back may have had its effect all the same.
    changes = [c.started_at for c in calls if (not c.passed if c.is_test else c.is_write)]
    changed_at = max([*failures, *changes], default=None)
    items = []
    for claim in claims:
        text, data = payloads.shorten(claim.text or payloads.gist(claim.data), 500), claim.data
        found = []
        if cited := _cited(data, "action_id"):
            found.append(_action(cited, text, data.get("passed"), by_id.get(cited), changed_at))
        elif isinstance(passed := data.get("passed"), bool):
            found.append(
                Item("test", "", text, 2 * passed, "no_test_cited" if passed else "failed")
            )
        if cited := _cited(data, "wisunit_id"):
            found.append(_checked("unit", cited, text, cited in units, "no_unit"))
        if cited := _cited(data, "url"):
            found.append(_checked("link", cited, text, _bare(cited) in opened, "unopened"))
        if data.get("steps") or (not found and claim.text.strip()):
            found.append(Item("steps", "", text, 2))
        items += found
    listed = {item.cites for item in items}
    said = payloads.strings([result, [claim.text for claim in claims]])
    mentioned = dict.fromkeys(link for text in said for link in links_in(text))
    items += [
        _checked("link", link, "", _bare(link) in opened, "unopened")
        for link in list(mentioned)[:_MAX_LINKS]
        if link not in listed
    ]
    return Weighed(items)


def links_in(text: str) -> list[str]:
    return [_trimmed(link) for link in _LINK.findall(text)]


def _action(
    cited: str, text: str, passed: Any, call: Call | None, changed_at: datetime | None
) -> Item:
    kind = "test" if isinstance(passed, bool) else "action"
    if call is None:
        return Item(kind, cited, text, 0, "no_action")
    if passed is False:
        return Item(kind, cited, text, 0, "failed")
    if not (call.passed if passed is True else call.succeeded):
        return Item(kind, cited, text, 0, "unsuccessful")
    if passed is not True:
        return Item(kind, cited, text, 3)
    if not call.is_test:
        return Item(kind, cited, text, 3, "not_a_test")
    if changed_at and changed_at > call.started_at:
        return Item(kind, cited, text, 3, "outdated")
    return Item(kind, cited, text, 4)


def _checked(kind: str, cited: str, text: str, is_true: bool, problem: str) -> Item:
    return Item(kind, cited, text, 3) if is_true else Item(kind, cited, text, 0, problem)


def _cited(data: dict[str, Any], name: str) -> str:
    return payloads.shorten(str(data.get(name) or ""), 2010)


def _trimmed(link: str) -> str:
    link = link.rstrip(".,;:!?*")
    while link.endswith(")") and link.count(")") > link.count("("):
        link = link[:-1].rstrip(".,;:!?*")
    return link


def _bare(link: str) -> str:
    return link.partition("#")[0].rstrip("/")
