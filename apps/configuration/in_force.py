"""This process's copy of the policy settings, so that reading one costs no query.

A value for the whole hub is put into Django's settings, where the code reads it as usual. Where a
domain may have its own, the code asks `value`.
"""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from django.conf import settings

from apps.configuration.kinds import Setting
from apps.configuration.models import Override

logger = logging.getLogger(__name__)

_FRESH_SECONDS = 0.4

_lock = threading.Lock()
_rows: list[tuple[str, str, str]] = []
_read_at = float("-inf")
_by_domain: dict[str, dict[str, Any]] = {}
# What Django's settings held before an admin's value took its place.
_displaced: dict[str, Any] = {}


def value(key: str, domain: str | Callable[[], str] = "") -> Any:
    """A function is asked for the domain only if some domain has a value of its own."""
    if (own := _by_domain.get(key)) and (name := domain() if callable(domain) else domain) in own:
        return own[name]
    return _held(settings.WISHUB_SETTINGS[key])


def by_domain(key: str) -> dict[str, Any]:
    return _by_domain.get(key, {})


def at_start(setting: Setting) -> Any:
    """What holds when no admin has changed it."""
    with _lock:
        return _displaced[setting.key] if setting.key in _displaced else _held(setting)


def refresh() -> None:
    global _read_at
    # Reading under the lock keeps a slow reader from putting back what a later one replaced.
    with _lock:
        _apply(list(Override.objects.values_list("key", "domain", "text")))
        _read_at = time.monotonic()


def refresh_if_stale() -> None:
    if time.monotonic() - _read_at > _FRESH_SECONDS:
        refresh()


def parsed(key: str, domain: str, text: str) -> list[Any]:
    """The stored value alone, or nothing if this version of the hub no longer takes it."""
    setting = settings.WISHUB_SETTINGS.get(key)
    if setting is None or not setting.policy or (domain and not setting.domain):
        return []
    try:
        return [setting.kind.parse(text)]
    except ValueError:
        return []


def _apply(rows: list[tuple[str, str, str]]) -> None:
    global _rows, _by_domain
    if rows == _rows:
        return
    values: dict[str, dict[str, Any]] = {}
    for key, domain, text in rows:
        if found := parsed(key, domain, text):
            values.setdefault(key, {})[domain] = found[0]
        else:
            logger.warning("The stored value of the setting %s is not valid, and is ignored.", key)
    for key, setting in settings.WISHUB_SETTINGS.items():
        if "" in values.get(key, ()):
            _displaced.setdefault(key, _held(setting))
            _hold(setting, values[key].pop(""))
        elif key in _displaced:
            _hold(setting, _displaced.pop(key))
    _rows, _by_domain = rows, values


def _held(setting: Setting) -> Any:
    name, *within = setting.held_in or (setting.variable,)
    held = getattr(settings, name, setting.at_start)
    return held[within[0]] if within else held


def _hold(setting: Setting, new: Any) -> None:
    name, *within = setting.held_in or (setting.variable,)
    setattr(settings, name, getattr(settings, name) | {within[0]: new} if within else new)
