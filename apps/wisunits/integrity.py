"""Whether a stored version is still what was published. Each check reads the stored bytes."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.audit import services as audit
from apps.audit.models import Event
from apps.core import crypto, db
from apps.core.access import Caller, Role
from apps.core.errors import HubError, Invalid, NotFound
from apps.skills import content_digest, signatures
from apps.wisunits import contents, registry, selectors, store
from apps.wisunits import integrity_signing as signing
from apps.wisunits.models import State, Version

CODES = {"content": "VRFY_003", "signature": "VRFY_002", "integrity": "VRFY_004"}

_PUBLISHED = (State.PUBLISHED, State.WITHDRAWN)
_PUBLICATIONS = ("unit.published", "unit.trial_started")


@dataclass(frozen=True)
class Result:
    passed: bool
    message: str


@dataclass(frozen=True)
class Report:
    id: uuid.UUID
    version: Version
    results: dict[str, Result]

    @property
    def failed(self) -> list[str]:
        return [name for name, result in self.results.items() if not result.passed]


def find(reader: Caller, ref: str, version: str | None) -> Version:
    try:
        return selectors.version(reader, selectors.unit(reader, ref), version)
    except NotFound as error:
        raise NotFound(error.message, code="VRFY_001") from None


def verify(
    *, actor: Caller, ref: str, version: str | None = None, types: Sequence[str] = tuple(CODES)
) -> Report:
    found = find(actor, ref, version)
    results = {name: check(found) for name, check in _CHECKS.items() if name in types}
    report = Report(uuid.uuid4(), found, results)
    facts = {"verification_id": str(report.id), "version": found.number, "checks": list(results)}
    with db.atomic():
        audit.record(
            "unit.integrity_checked",
            actor=actor,
            subject=("unit", found.unit_id),
            agent_id=actor.name if actor.is_agent else "",
            data=facts | {"failed": report.failed},
        )
    return report


def signed_content(reader: Caller, ref: str, version: str | None = None) -> dict[str, Any]:
    """All that it takes to check a version without trusting the hub's own check."""
    found = find(reader, ref, version)
    if not (found.signature and found.signed_at):
        raise Invalid(_unsigned(found), code=CODES["signature"])
    return signing.statement(found, found.number, found.signed_at)._asdict() | {
        "signature": found.signature,
        "public_key": found.public_key,
        "content": signatures.content_of(found.document, found.files),
    }


def require_unaltered(version: Version) -> None:
    if not _matches_its_hash(version):
        raise Invalid(_altered(), code=CODES["content"])


def sign(*, actor: Caller, earlier_key: str = "") -> dict[str, Any]:
    """Sign what has no signature, or one by `earlier_key`. What fails a check is left as it is."""
    actor.require(Role.ADMIN)
    rows = Version.objects.filter(state__in=_PUBLISHED)
    results = []
    for pk in list(rows.exclude(public_key=crypto.public_key()).values_list("pk", flat=True)):
        version = rows.get(pk=pk)
        error = _why_not_to_sign(version, earlier_key)
        if not error:
            _sign(actor, version)
        status = "failed" if error else "signed"
        which = {"wisunit_id": version.unit_id, "version": version.number}
        results.append(which | {"status": status, "error": error or None})
    failed = sum(result["status"] == "failed" for result in results)
    return {"signed": len(results) - failed, "failed": failed, "results": results}


def _why_not_to_sign(version: Version, earlier_key: str) -> str:
    results = [_content(version), _integrity(version)]
    if version.signature:
        results.append(_signature(version, earlier_key))
    return " ".join(result.message for result in results if not result.passed)


def _sign(actor: Caller, version: Version) -> None:
    earlier = version.public_key
    # A change of key does not change since when the content is vouched for.
    at = version.signed_at if version.signature and version.signed_at else timezone.now()
    with registry.writing(actor) as writer:
        db.change(version, **signing.signed(version, version.number, at))
        keys = {"public_key": version.public_key, "earlier_key": earlier}
        writer.record("unit.signed", version.unit, **registry.identity(version), **keys)


def _content(version: Version) -> Result:
    if not _matches_its_hash(version):
        return Result(False, _altered())
    stored = {path: entry["sha256"] for path, entry in version.files.items()}
    if damaged := [path for path, sha256 in stored.items() if not _is_whole(sha256)]:
        message = _("These files are missing from the hub's storage, or were altered: %(paths)s.")
        return Result(False, message % {"paths": ", ".join(damaged[:10])})
    return Result(True, _("The document and the files match the hash."))


def _signature(version: Version, trusted: str = "") -> Result:
    """The key stored with the version is never trusted: whoever altered it could store theirs."""
    if not (version.signature and version.signed_at):
        return Result(False, _unsigned(version))
    if version.public_key != (trusted := trusted or crypto.public_key()):
        message = _(
            "It was signed with another key, %(key)s. If that was this hub's before its secret key "
            "changed, an admin can run `wishub skill sign --earlier-key KEY`."
        )
        return Result(False, message % {"key": version.public_key})
    stated = signing.statement(version, version.number, version.signed_at)
    if not (_matches_its_hash(version) and stated.is_signed(version.signature, trusted)):
        return Result(False, _("The signature is not that of this id, number and content."))
    if version.signed_at != version.published_at:
        message = _("This hub signed it on %(day)s, after it had been published.")
        return Result(True, message % {"day": stated.signed_at[:10]})
    return Result(True, _("This hub signed it when it was published."))


def _integrity(version: Version) -> Result:
    events = Event.objects.filter(kind__in=_PUBLICATIONS, subject_id=version.unit_id)
    recorded = events.order_by("id").values_list("data", flat=True)
    entry = next((data for data in recorded if data.get("version") == version.number), None)
    if entry is None or version.state not in _PUBLISHED:
        return Result(False, _("The audit log has no entry for its publication."))
    if "audit_hash" in entry:
        is_same = entry["audit_hash"] == _hash_now(version)
        message = _("It is what the audit log recorded when it was published.")
    else:
        is_same = entry.get("digest") == _digest_now(version)
        message = _(
            "It matches the audit log. That entry is older than signatures, and leaves out the "
            "name, labels, line ends and executable bits."
        )
    if not is_same:
        message = _("It is not what the audit log recorded when it was published.")
    return Result(is_same, message)


def _matches_its_hash(version: Version) -> bool:
    return _hash_now(version) == version.audit_hash


def _hash_now(version: Version) -> str | None:
    try:
        return signing.hash_of(version.document, version.files)
    except (KeyError, TypeError, AttributeError):  # An altered row may have any shape.
        return None


def _digest_now(version: Version) -> str | None:
    """From the files themselves, since the digests stored beside them are not in the hash."""
    try:
        files = {
            path: {"digest": content_digest(store.get(entry["sha256"]))}
            for path, entry in version.files.items()
        }
        return contents.digest_of(version.document, files)
    except (HubError, KeyError, TypeError, AttributeError):
        return None


def _is_whole(sha256: str) -> bool:
    try:
        store.get(sha256)
    except HubError:
        return False
    return True


def _altered() -> str:
    return _("The stored document or list of files no longer matches its hash.")


def _unsigned(version: Version) -> str:
    if version.state not in _PUBLISHED:
        return _("It is not signed, since it was never published.")
    return _(
        "It is not signed. If it was published before this hub signed versions, an admin can run "
        "`wishub skill sign`."
    )


_CHECKS: dict[str, Callable[[Version], Result]] = {
    "content": _content,
    "signature": _signature,
    "integrity": _integrity,
}
