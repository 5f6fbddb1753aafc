"""RFC 6902 patches: applying one within limits, and finding the one between two documents."""

import json
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jsonpatch
from django.utils.translation import gettext as _
from jsonpointer import JsonPointer, JsonPointerException, escape

from apps.core import limits, payloads
from apps.core.errors import HubError, Invalid
from apps.wisunits.documents import Document

Patch = list[dict[str, Any]]

FAILED = "MIG_004"
MOST_OPERATIONS = 1000
# A copy can double a document, so a few dozen would fill any memory.
MOST_COPIED = limits.BODY_BYTES

_NEEDS = {"add": "value", "replace": "value", "test": "value", "move": "from", "copy": "from"}
_OPERATIONS = (*_NEEDS, "remove")


def checked(given: Any) -> Patch:
    if not isinstance(given, list) or len(given) > MOST_OPERATIONS:
        message = _("A patch is a list of up to %(limit)d operations.") % {"limit": MOST_OPERATIONS}
        raise Invalid(f"patch: {message}", code=FAILED, details={"limit": MOST_OPERATIONS})
    for index, operation in enumerate(given):
        if cause := _malformed(operation):
            raise refusal(given, index, cause)
    return given


def apply(
    document: Document,
    patch: Patch,
    *,
    fixed: Mapping[str, Any],
    check: Callable[[Any], object],
) -> Any:
    """The patched document. A patch may read the `fixed` fields, and `check` may refuse it."""
    text = payloads.dumps(document | dict(fixed))

    def attempt(count: int) -> tuple[Any, HubError | None]:
        result = _run(json.loads(text), patch[:count], fixed)
        try:
            check(_within_depth(result))
        except HubError as error:
            return result, error
        return result, None

    result, problem = attempt(len(patch))
    if problem is None:
        return result
    # A patch may pass through other invalid states, so look for where this one came in.
    index = bisect_left(
        range(1, len(patch)), True, key=lambda count: str(attempt(count)[1]) == problem.message
    )
    cause = _("The unit would be invalid. %(cause)s") % {"cause": problem.message}
    raise refusal(patch, index, cause, cause_code=problem.code)


def between(old: Any, new: Any, path: str = "") -> Iterator[dict[str, Any]]:
    """A list is replaced whole: after a later edit, a position would mean another item."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        if payloads.canonical(old) != payloads.canonical(new):
            yield {"op": "replace", "path": path, "value": new}
        return
    for key in old | new:
        where = f"{path}/{escape(key)}"
        if key not in new:
            yield {"op": "remove", "path": where}
        elif key not in old:
            yield {"op": "add", "path": where, "value": new[key]}
        else:
            yield from between(old[key], new[key], where)


def first_clash(patch: Patch, meant_for: Document, document: Document) -> int | None:
    """The first operation from `between` whose place is no longer as it was."""
    for index, operation in enumerate(patch):
        if _text_at(meant_for, operation["path"]) != _text_at(document, operation["path"]):
            return index
    return None


def refusal(
    patch: list[Any], index: int, cause: str, kind: type[HubError] = Invalid, **facts: Any
) -> HubError:
    operation = patch[index] if isinstance(patch[index], dict) else {}
    named = {
        member: payloads.storable(payloads.shorten(operation[member], 200))
        for member in ("op", "path")
        if isinstance(operation.get(member), str)
    }
    where = f"patch.{index} ({' '.join(named.values())})" if named else f"patch.{index}"
    return kind(f"{where}: {cause}", code=FAILED, details={"operation": index} | named | facts)


def _malformed(operation: Any) -> str:
    if not isinstance(operation, dict) or operation.get("op") not in _OPERATIONS:
        return _("An operation's `op` is one of: %(names)s.") % {"names": ", ".join(_OPERATIONS)}
    if not payloads.is_storable(operation):
        return _("A unit may not hold NUL characters or lone surrogates.")
    for member in "path", _NEEDS.get(operation["op"], "path"):
        if member not in operation:
            return _("It needs `%(member)s`.") % {"member": member}
        if member != "value" and not _is_pointer(operation[member]):
            return _("`%(member)s` is a JSON Pointer, such as /layer_3/title.") % {"member": member}
    return ""


def _is_pointer(text: Any) -> bool:
    try:
        return isinstance(text, str) and JsonPointer(text) is not None
    except JsonPointerException:
        return False


def _run(document: Any, patch: Patch, fixed: Mapping[str, Any]) -> Any:
    copied = 0
    for index, operation in enumerate(patch):
        if any(part in fixed for part in _changed_fields(operation)):
            raise refusal(patch, index, _("It cannot be changed."))
        try:
            if operation["op"] == "copy":
                copied += len(payloads.dumps(JsonPointer(operation["from"]).resolve(document)))
                if copied > MOST_COPIED:
                    cause = _("A patch may copy %(limit)d bytes at most.") % {"limit": MOST_COPIED}
                    raise refusal(patch, index, cause, limit=MOST_COPIED)
            document = jsonpatch.apply_patch(document, [operation], in_place=True)
        # The library's own messages quote whole documents.
        except jsonpatch.JsonPatchTestFailed:
            raise refusal(patch, index, _("The unit does not have that value there.")) from None
        except RecursionError:
            raise refusal(patch, index, _too_deep().message) from None
        except (jsonpatch.JsonPatchException, JsonPointerException, TypeError):
            raise refusal(patch, index, _("The unit has no such place.")) from None
    if not isinstance(document, dict):
        return document
    return {key: item for key, item in document.items() if key not in fixed or item != fixed[key]}


def _changed_fields(operation: dict[str, Any]) -> list[str]:
    members = {"test": [], "move": ["path", "from"]}.get(operation["op"], ["path"])
    return [part for member in members for part in JsonPointer(operation[member]).parts[:1]]


def _within_depth(document: Any) -> Any:
    try:
        return payloads.loads(payloads.dumps(document))
    except RecursionError:
        raise _too_deep() from None


def _too_deep() -> Invalid:
    message = _("JSON may be nested %(limit)d levels deep at most.") % {"limit": limits.NESTING}
    return Invalid(message, code="too_deep")


def _text_at(document: Any, path: str) -> str | None:
    """Empty for a member that its object lacks, and None where the object itself is gone."""
    *parents, last = JsonPointer(path).parts
    for part in parents:
        document = document.get(part) if isinstance(document, dict) else None
    if not isinstance(document, dict):
        return None
    return payloads.canonical(document[last]) if last in document else ""
