"""The `wishub` command. Each subcommand imports what it needs when it runs."""

import sys

from wishub import __version__

# Under each heading of the help, each command's module, which has a function of its name.
_SECTIONS = {
    "Start a hub": {"demo": "serving", "serve": "serving", "worker": "serving"},
    "Connect agents": {"mcp-proxy": "proxy", "hook": "hook", "doctor": "doctor", "proto": "proto"},
    "Work with a hub": {
        "approvals": "approvals",
        "runs": "runs",
        "skill": "skill",
        "rules": "rules",
        "score": "score",
        "pack": "pack",
        "sync": "sync",
        "proof": "proof",
    },
    "Look after a hub": {
        "user": "people",
        "settings": "settings",
        "backup": "backups",
        "restore": "backups",
        "audit": "audit",
        "encryption": "encryption",
    },
}
_COMMANDS = {name: module for section in _SECTIONS.values() for name, module in section.items()}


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

        def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
            width = max(map(len, _COMMANDS))
            for heading, names in _SECTIONS.items():
                found = {name: self.get_command(ctx, name) for name in names}
                with formatter.section(heading):
                    formatter.write_dl(
                        [(n.ljust(width), c.get_short_help_str(80)) for n, c in found.items() if c]
                    )

    @click.group(cls=Commands)
    @click.version_option(__version__, prog_name="wishub")
    def wishub() -> None:
        """Keep your AI agents under human control."""

    wishub()
