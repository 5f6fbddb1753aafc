"""A version's content, made ready before the transaction: checked, scanned and stored."""

import base64
import hashlib
import json
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

from django.utils.translation import gettext as _

from apps import skills
from apps.core import payloads
from apps.core.errors import Invalid
from apps.wisunits import documents, hooks, skill_form, store
from apps.wisunits.documents import Document
from apps.wisunits.models import Version

Manifest = dict[str, dict[str, Any]]

# They file a unit, and are no part of what it says.
LABELS = ("name", "tags", "domain", "partition_key", "audit_log")


@dataclass
class Content:
    """The fields of a `Version` that say what it holds."""

    document: Document
    files: Manifest
    digest: str
    findings: list[dict[str, Any]]
    warnings: list[str] = field(default_factory=list)
    original: str = ""
    source_digest: str = ""

    def equals(self, version: Version) -> bool:
        mine = payloads.canonical([self.document, self.files])
        return mine == payloads.canonical([version.document, version.files])


def changed(base: Version | None, updates: Mapping[str, Any]) -> Content:
    """`updates` replaces top-level keys. `skill_md` and `files` in it are not the document's."""
    updates = dict(updates)
    text, files = updates.pop("skill_md", None), _given_files(updates.pop("files", None))
    document, warnings = (base.document if base else {}) | updates, []
    if text is not None:
        if not isinstance(text, str) or not payloads.is_storable(text):
            raise Invalid(f"skill_md: {_('It must be text.')}")
        with _refusing():
            skill = skills.parse(text.encode(), str(document.get("name") or "skill"))
        stand_in = {"title": skill.name, "description": skill.description}
        given: Document = {"layer_1": {}, "layer_2": {}, "layer_3": {}} | document
        title = skill_form.own_title(base.document) if base else None
        if isinstance(words := given["layer_3"], dict):
            if words.get("title") not in (None, base and base.document["layer_3"]["title"]):
                title = stand_in["title"] = words["title"]
            given["layer_3"] = words | stand_in
        given = documents.checked(given)
        document = skill_form.to_document(skill, given, is_new=base is None, title=title)
        warnings = skill.warnings
    content = prepared(document, base, files, skill_md=text.encode() if text else None)
    content.warnings = warnings
    return content


def prepared(
    document: Any,
    base: Version | None = None,
    files: Mapping[str, skills.File | None] | None = None,
    *,
    skill_md: bytes | None = None,
) -> Content:
    """With the files of `base`, as changed by `files`, in which None removes one."""
    document, files = documents.checked(document), files or {}
    hooks.check(document)
    if base or "name" not in document:
        fallback = base.document["name"] if base else _name_for(document)
        document = {"name": fallback} | document
    kept = {
        path: entry for path, entry in (base.files if base else {}).items() if path not in files
    }
    added = {path: file for path, file in files.items() if file is not None}
    with _refusing():
        sizes = {path: entry["size"] for path, entry in kept.items()}
        skills.check_files(sizes | {path: len(file.data) for path, file in added.items()})
    manifest = kept | {path: entry_for(file) for path, file in added.items()}
    for file in added.values():
        store.put(file.data)
    texts = texts_of(document, skill_md) | {path: file.data for path, file in added.items()}
    findings = [asdict(finding) for finding in skills.scan(texts)]
    findings += [found for found in (base.findings if base else ()) if found["file"] in kept]
    manifest = dict(sorted(manifest.items()))
    return Content(document, manifest, digest_of(document, manifest), payloads.storable(findings))


def entry_for(file: skills.File) -> dict[str, Any]:
    return {
        "sha256": hashlib.sha256(file.data).hexdigest(),
        "size": len(file.data),
        "executable": file.executable,
        "digest": skills.content_digest(file.data),
    }


def source_digest(skill: skills.Skill, manifest: Manifest) -> str:
    """Of all that a skill's folder says. An export adds a version, so that is left out."""
    metadata = {key: value for key, value in skill.metadata.items() if key != "version"}
    fields = [skill.license, skill.compatibility, skill.allowed_tools, metadata]
    return _hash([skill.name, skill.description, skill.body, fields], manifest)


def digest_of(document: Document, manifest: Manifest) -> str:
    said = {key: value for key, value in document.items() if key not in LABELS}
    if "skill" in said:
        # Its title may be no more than its name.
        metadata = said["layer_2"]["metadata"] | {"version": ""}
        said["layer_2"] = said["layer_2"] | {"metadata": metadata}
        said["layer_3"] = said["layer_3"] | {"title": ""}
    return _hash(said, manifest)


def _hash(value: Any, manifest: Manifest) -> str:
    digests = {path: entry["digest"] for path, entry in manifest.items()}
    text = json.dumps([value, digests], sort_keys=True, ensure_ascii=False)
    # macOS may save an accent as a character of its own.
    return hashlib.sha256(unicodedata.normalize("NFC", text).encode(errors="replace")).hexdigest()


def _name_for(document: Document) -> str:
    return skills.strict_name(document["layer_3"]["title"]) or "unit"


def texts_of(document: Document, skill_md: bytes | None = None) -> dict[str, bytes]:
    """What is scanned, under the name that its line numbers refer to."""
    words, code = document["layer_3"], document["layer_1"].get("code", {}).get("content", "")
    texts = {"layer_1.code": code.encode()}
    if "skill" in document:
        return texts | {"SKILL.md": skill_md or skill_form.text_of(document).encode()}
    texts["layer_2.metadata"] = payloads.dumps(document["layer_2"]["metadata"]).encode()
    parts = ("title", "description", "explanation")
    return texts | {f"layer_3.{part}": words.get(part, "").encode() for part in parts}


def _given_files(given: Any) -> dict[str, skills.File | None]:
    if not isinstance(given, dict | None):
        raise Invalid(f"files: {_('It maps paths to their content.')}")
    files = {}
    for path, value in (given or {}).items():
        with _refusing():
            path = skills.check_path(path)
        try:
            files[path] = None if value is None else _file(value)
        except (ValueError, TypeError, AttributeError):
            message = _("A file is text, or has `text` or `base64` and optionally `executable`.")
            raise Invalid(f"files.{path}: {message}") from None
    return files


def _file(value: Any) -> skills.File:
    given = {"text": value} if isinstance(value, str) else dict(value)
    executable = given.pop("executable", False)
    if not isinstance(executable, bool) or list(given) not in (["text"], ["base64"]):
        raise ValueError
    if "text" in given:
        return skills.File(given["text"].encode(), executable)
    return skills.File(base64.b64decode(given["base64"], validate=True), executable)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except skills.SkillError as error:
        raise Invalid(payloads.storable(str(error)), code="invalid_skill") from None
