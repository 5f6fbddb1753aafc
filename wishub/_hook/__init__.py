"""The command that Claude Code runs for each event. Every import here delays every tool call."""
