"""The file that holds a link secret and its credential."""

import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from ._errors import HubError
from ._records import Json

_FORMAT = "wishub-wallet-1"
_FIELDS = {
    "link_secret": str,
    "credential": dict,
    "schema": dict,
    "definition": dict,
    "about": dict,
}
_ABOUT = {"issuer_id": str, "agent_id": str, "task_type": str, "trust": float, "expires_at": str}


def read(path: Path) -> Json:
    try:
        with path.open("rb") as file:
            is_shared = os.name == "posix" and os.fstat(file.fileno()).st_mode & 0o077
            content = json.load(file)
    except FileNotFoundError:
        raise _failure(f"There is no wallet at {path}. Obtain a credential first.") from None
    except OSError as error:
        raise _failure(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError):
        content = None
    if not (
        _has(content, _FIELDS)
        and content.get("format") == _FORMAT
        and _has(content["about"], _ABOUT)
    ):
        raise _failure(f"{path} is not a wallet.")
    if is_shared:
        raise _failure(f"Other users have access to {path}. Run: chmod 600 {path}")
    return dict(content)


def write(path: Path, content: Json) -> None:
    """All or nothing, and at no moment readable by others."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".wallet-")
        try:
            with open(descriptor, "w", encoding="utf-8") as file:
                json.dump({"format": _FORMAT} | content, file)
                file.flush()
                os.fsync(descriptor)
            os.replace(draft, path)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise _failure(f"{path} cannot be written: {error.strerror}.") from None


def _has(content: object, fields: Mapping[str, type]) -> bool:
    return isinstance(content, dict) and all(
        isinstance(content.get(name), kind) for name, kind in fields.items()
    )


def _failure(message: str) -> HubError:
    return HubError(message, code="bad_wallet")
