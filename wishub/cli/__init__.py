"""The `wishub` command. Each subcommand imports what it needs when it runs."""

from importlib import import_module

import click

from wishub import __version__

# Each command's module, which has a function of its name.
_COMMANDS = {
    "serve": "serving",
    "demo": "serving",
    "worker": "serving",
    "user": "people",
    "rules": "rules",
    "audit": "audit",
    "mcp-proxy": "proxy",
    "hook": "hook",
    "doctor": "doctor",
    "approvals": "approvals",
    "runs": "runs",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = import_module(f"wishub.cli.{_COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command


@click.group(cls=_Commands)
@click.version_option(__version__, prog_name="wishub")
def main() -> None:
    """Keep your AI agents under human control."""
