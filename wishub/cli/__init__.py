"""The `wishub` command. Each subcommand imports what it needs when it runs."""

import sys

from wishub import __version__

# Each command's module, which has a function of its name.
_COMMANDS = {
    "serve": "serving",
    "demo": "serving",
    "worker": "serving",
    "user": "people",
    "rules": "rules",
    "settings": "settings",
    "audit": "audit",
    "backup": "backups",
    "restore": "backups",
    "encryption": "encryption",
    "mcp-proxy": "proxy",
    "hook": "hook",
    "skill": "skill",
    "doctor": "doctor",
    "approvals": "approvals",
    "runs": "runs",
    "score": "score",
    "sync": "sync",
    "proof": "proof",
    "pack": "pack",
    "proto": "proto",
}


def main() -> None:
    # The hook runs before and after every tool call, and importing click would double its cost.
    if sys.argv[1:3] == ["hook", "claude-code"]:
        from wishub._hook import main as hook

        if options := hook.usual_options(sys.argv[3:]):
            sys.exit(hook.run(*options))
    _parse_and_run()


def _parse_and_run() -> None:
    from importlib import import_module

    import click

    class Commands(click.Group):
        def list_commands(self, ctx: click.Context) -> list[str]:
            return sorted(_COMMANDS)

        def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
            if cmd_name not in _COMMANDS:
                return None
            module = import_module(f"wishub.cli.{_COMMANDS[cmd_name]}")
            command: click.Command = getattr(module, cmd_name.replace("-", "_"))
            return command

    @click.group(cls=Commands)
    @click.version_option(__version__, prog_name="wishub")
    def wishub() -> None:
        """Keep your AI agents under human control."""

    wishub()
