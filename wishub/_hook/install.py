"""Putting the hook into Claude Code's settings, and taking it out."""

import hashlib
import json
import math
import os
import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wishub._hook import exchange, files
from wishub._hook.errors import HookError
from wishub._hook.hub import DEFAULT_URL, Hub, Json

_REPORTED = ("PostToolUse", "PostToolUseFailure", "UserPromptSubmit", "Stop", "SessionEnd")
# How much later than the hook's own deadline Claude Code gives up on it.
_MARGIN_SECONDS = 20
# A command that does anything besides is the user's own, and stays.
_OURS = re.compile(
    r"([^\0]*[/\\])?wishub(\.exe)?\0hook\0claude-code"
    r"(\0--(hold|config)[\0=][^\0]+)*(\0\|\|\0exit\0\d)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Installed:
    url: str
    config: Path
    changed: bool
    hooks_are_off: bool


def settings_path(scope: str) -> Path:
    if scope == "user":
        folder = os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"
        return Path(folder).expanduser().absolute() / "settings.json"
    return Path.cwd() / ".claude" / ("settings.local.json" if scope == "local" else "settings.json")


def install(path: Path, hold: float) -> Installed:
    settings, config = files.JSONFile(path), _config_path(path)
    command = [_executable(), "hook", "claude-code", "--config", str(config)]
    gate = {
        "type": "command",
        # Only status 2 blocks, and a program that is missing or cannot start gives another.
        "command": f"{shlex.join([*command, '--hold', f'{hold:g}'])} || exit 2",
        "timeout": math.ceil(hold) + _MARGIN_SECONDS,
        "onFailure": "block",
    }
    reporter = {
        "type": "command",
        # Here status 2 would throw away the user's prompt, or keep a turn from ending.
        "command": f"{shlex.join(command)} || exit 1",
        "timeout": exchange.REPORT_SECONDS + _MARGIN_SECONDS,
    }
    _merge(settings, {"PreToolUse": gate} | dict.fromkeys(_REPORTED, reporter))

    hub = _hub(config)
    # This both proves the key and announces the built-in tools.
    hub.send({"event": {"hook_event_name": "SessionStart"}}, timeout=30)
    config.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    files.replace(config, json.dumps({"url": hub.url, "key": hub.key}).encode(), mode=0o600)
    return Installed(hub.url, config, settings.save(), settings.data.get("disableAllHooks") is True)


def uninstall(path: Path) -> bool:
    """Whether the hook was there."""
    settings = files.JSONFile(path)
    _merge(settings, {})
    changed = settings.save()
    _config_path(path).unlink(missing_ok=True)
    return changed


def _merge(settings: files.JSONFile, wanted: dict[str, Json]) -> None:
    """Make these our only handlers, each in the place of the one it replaces."""
    hooks = settings.data.get("hooks", {})
    if not isinstance(hooks, dict):
        raise settings.flaw('"hooks" is not an object')
    had_any = bool(hooks)
    for event in dict.fromkeys([*hooks, *wanted]):
        groups = hooks.get(event, [])
        if not isinstance(groups, list):
            if event in wanted:
                raise settings.flaw(f'"hooks.{event}" is not a list')
            continue
        place = next((i for i, group in enumerate(groups) if _ours_in(group)), len(groups))
        kept = [rest for group in groups for rest in _without_ours(group)]
        if event in wanted:
            kept.insert(place, {"hooks": [wanted[event]]})
        if kept:
            hooks[event] = kept
        elif groups:
            del hooks[event]
    if hooks:
        settings.data["hooks"] = hooks
    elif had_any:
        del settings.data["hooks"]


def _ours_in(group: Any) -> list[Json]:
    handlers = group.get("hooks") if isinstance(group, dict) else None
    return [
        handler
        for handler in (handlers if isinstance(handlers, list) else ())
        if isinstance(handler, dict) and _is_ours(str(handler.get("command")))
    ]


def _is_ours(command: str) -> bool:
    try:
        return bool(_OURS.fullmatch("\0".join(shlex.split(command))))
    except ValueError:
        return False


def _without_ours(group: Any) -> list[Any]:
    if not (ours := _ours_in(group)):
        return [group]
    others = [handler for handler in group["hooks"] if handler not in ours]
    return [group | {"hooks": others}] if others else []


def _config_path(settings: Path) -> Path:
    """One for each settings file, so that projects can be different agents."""
    home = os.environ.get("XDG_CONFIG_HOME", "")
    folder = Path(home) if os.path.isabs(home) else Path.home() / ".config"
    name = hashlib.sha256(os.fsencode(os.path.realpath(settings))).hexdigest()[:12]
    return folder / "wishub" / f"claude-code-{name}.json"


def _hub(config: Path) -> Hub:
    url, key = os.environ.get("WISHUB_URL"), os.environ.get("WISHUB_KEY", "")
    if not (url and key) and config.exists():
        saved = Hub.find(str(config))
        return Hub(url or saved.url, key or saved.key)
    return Hub(url or DEFAULT_URL, key)


def _executable() -> str:
    # Links stay unresolved: it is the link that an upgrade keeps pointing at the program.
    for folder in os.path.dirname(sys.argv[0]), os.path.dirname(sys.executable), None:
        if found := shutil.which("wishub", path=folder):
            return os.path.abspath(found)
    raise HookError("The wishub command cannot be found. Put it on the PATH.")
