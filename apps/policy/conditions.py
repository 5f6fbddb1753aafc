"""A rule's CEL condition: checking it when it is saved, and evaluating it on a call."""

import re
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext as _

from apps.core import payloads
from apps.core.errors import Invalid

if TYPE_CHECKING:
    # It brings in models, and `wishub pack check` has no database.
    from apps.policy.risk import Risk

VARIABLES = ("arguments", "risk", "cost", "tool", "call_class")
LONGEST = 10_000

# The parser recurses on operators and brackets, but not on the items of a list.
_LONGEST_LOGIC = 1000
_LIST_OF_NAMES = re.compile(r"""\[(?:\s*"[^"'\\\n]*",?)+\s*\]""")
_POSITION = re.compile(r"ERROR: <input>:(\d+):(\d+): ([^\n]*)")
_MACRO_VARIABLE = re.compile(r"\.\s*(?:all|exists|exists_one|existsOne|map|filter)\s*\(\s*(\w+)")
_RISK_MEMBER = re.compile(r"\brisk\s*[.\[]")


def _cel() -> Any:
    # It loads its own command line, which a hub with no conditions should not wait for.
    import cel

    return cel


class Facts:
    """One call as conditions see it. It is converted for CEL once, however many rules ask."""

    def __init__(
        self, tool: str, arguments: dict[str, Any], risk: "Risk", cost: Decimal | None
    ) -> None:
        self.tool, self.arguments, self.risk, self._cost = tool, arguments, risk, cost

    @cached_property
    def detailed(self) -> Any:
        risk = self.risk
        details = {"score": risk.score, "dimensions": risk.dimensions, "triggers": [*risk.triggers]}
        details |= {"classes": risk.classes, "commands": [*risk.commands]}
        return self._context(details | risk.dimensions)

    @cached_property
    def scored(self) -> Any:
        return self._context(self.risk.score)

    def _context(self, risk: Any) -> Any:
        values = (self.arguments, risk, float(self._cost or 0), self.tool, self.risk.call_class)
        return _cel().Context(dict(zip(VARIABLES, values, strict=True)))


class Condition:
    def __init__(self, source: str) -> None:
        if len(source) > LONGEST or len(_LIST_OF_NAMES.sub("[]", source)) > _LONGEST_LOGIC:
            message = _("A condition has 1,000 characters at most, or 10,000 with its lists.")
            raise Invalid(message, code="invalid_condition")
        try:
            self._program = _cel().compile(source)
        except ValueError as error:
            found = _POSITION.search(str(error))
            line, column, cause = found.groups() if found else ("1", "1", str(error)[-200:])
            raise _mistake(int(line), int(column), cause.partition(" expecting")[0]) from None
        known = {*VARIABLES, *_MACRO_VARIABLE.findall(source), *_TYPES}
        for name in self._program.variables():
            if name not in known and (found := re.search(rf"\b{re.escape(name)}\b", source)):
                before = source[: found.start()].split("\n")
                cause = _("%(name)s is unknown. Use %(known)s.")
                cause %= {"name": name, "known": ", ".join(VARIABLES)}
                raise _mistake(len(before), len(before[-1]) + 1, cause)
        # `risk > 5` is what most people write first, so a bare `risk` is its score.
        self._wants_details = bool(_RISK_MEMBER.search(source))

    def evaluate(self, facts: Facts) -> bool | str:
        """Whether it holds or, as text, why that cannot be said."""
        try:
            result = self._program.execute(facts.detailed if self._wants_details else facts.scored)
        except (KeyboardInterrupt, SystemExit):
            raise
        except KeyError as error:
            return payloads.shorten(f"There is no field {error}.", 200)
        # A panic in the Rust library is not an Exception.
        except BaseException as error:
            return payloads.shorten(str(error).partition(". ")[0] or type(error).__name__, 200)
        return result if isinstance(result, bool) else "The result is not true or false."


_TYPES = ("int", "uint", "double", "bool", "string", "bytes", "list", "map", "null_type", "type")


def _mistake(line: int, column: int, cause: str) -> Invalid:
    message = _("The condition has a mistake at line %(line)d, column %(column)d: %(cause)s")
    return Invalid(
        message % {"line": line, "column": column, "cause": cause},
        code="invalid_condition",
        details={"line": line, "column": column},
    )
