"""Claude Code's built-in tools, which it describes to no hook.

The schemas name the known arguments and forbid nothing, because a call that breaks its schema is
denied and Claude Code's tools change from release to release.
"""

from typing import Any

Definition = dict[str, Any]

_READS = {"readOnlyHint": True, "openWorldHint": False}
_FETCHES = {"readOnlyHint": True, "openWorldHint": True}
_ADDS = {"readOnlyHint": False, "destructiveHint": False, "openWorldHint": False}
_SENDS = {"readOnlyHint": False, "destructiveHint": False, "openWorldHint": True}
_OVERWRITES = {"readOnlyHint": False, "destructiveHint": True, "openWorldHint": False}
_ANYTHING = {"readOnlyHint": False, "destructiveHint": True, "openWorldHint": True}

_SHELL = "timeout description run_in_background dangerouslyDisableSandbox allowed_domains"
_GREP = "path glob type output_mode -A -B -C context -i -n -o head_limit offset multiline"
_AGENT = "description prompt subagent_type model effort run_in_background name isolation resume"
_TASK = "subject description activeForm metadata"

# Name, description and arguments. An argument with a star is required text.
_TOOLS = [
    (
        _ANYTHING,
        [
            ("Bash", "Runs a shell command.", f"command* {_SHELL}"),
            ("PowerShell", "Runs a PowerShell command.", f"command* {_SHELL}"),
            (
                "Monitor",
                "Follows a shell command or a websocket in the background.",
                "command description timeout_ms persistent allowed_domains ws",
            ),
            (
                "Workflow",
                "Runs a script that directs subagents.",
                "script scriptPath name title description args resumeFromRunId",
            ),
            (
                "RemoteTrigger",
                "Manages agents that run in the cloud, where this hook is not.",
                "action trigger_id session_id cursor body",
            ),
            (
                "Artifact",
                "Publishes and manages pages on claude.ai.",
                "action file_path file_paths title description url",
            ),
        ],
    ),
    (
        _OVERWRITES,
        [
            ("Write", "Creates or replaces a file.", "file_path* content"),
            ("Edit", "Replaces text in a file.", "file_path* old_string new_string replace_all"),
            ("MultiEdit", "Replaces several texts in a file.", "file_path* edits"),
            (
                "NotebookEdit",
                "Replaces, inserts or deletes a cell of a notebook.",
                "notebook_path* new_source cell_id cell_type edit_mode",
            ),
            ("ExitWorktree", "Leaves a git worktree, and may delete it.", "action discard_changes"),
        ],
    ),
    (
        _ADDS,
        [
            ("Agent", "Starts a subagent, whose calls are gated in turn.", _AGENT),
            ("Task", "The earlier name of Agent.", _AGENT),
            ("SendMessage", "Writes to another agent.", "to summary message"),
            ("Skill", "Loads a skill's instructions.", "skill args"),
            ("EnterWorktree", "Creates or enters a git worktree.", "name path"),
            ("TaskStop", "Ends a background task of this session.", "task_id shell_id"),
            ("KillShell", "The earlier name of TaskStop.", "shell_id"),
            ("CronCreate", "Schedules a prompt.", "cron prompt recurring durable"),
            ("CronDelete", "Cancels a scheduled prompt.", "id"),
            ("ScheduleWakeup", "Sets when a loop goes on.", "delaySeconds reason prompt stop noop"),
        ],
    ),
    (_SENDS, [("PushNotification", "Notifies the user's devices.", "message status")]),
    (
        _FETCHES,
        [
            ("WebFetch", "Reads a web page.", "url* prompt offset"),
            ("WebSearch", "Searches the web.", "query* allowed_domains blocked_domains"),
            ("ListMcpResourcesTool", "Lists the resources of MCP servers.", "server"),
            ("ReadMcpResourceTool", "Reads a resource of an MCP server.", "server uri"),
        ],
    ),
    (
        _READS,
        [
            ("Read", "Reads a file.", "file_path* offset limit pages allow_large"),
            ("Glob", "Finds files by name.", "pattern* path"),
            ("Grep", "Searches the text of files.", f"pattern* {_GREP}"),
            ("LSP", "Asks a language server about code.", "operation filePath line character"),
            ("ToolSearch", "Looks up other tools.", "query max_results"),
            ("TaskOutput", "Reads a background task's output.", "task_id block timeout"),
            ("BashOutput", "The earlier name of TaskOutput.", "bash_id filter"),
            ("CronList", "Lists the scheduled prompts.", ""),
            # These change nothing but the conversation itself.
            ("TodoWrite", "Rewrites the session's own checklist.", "todos"),
            ("TaskCreate", "Adds to the session's own checklist.", _TASK),
            (
                "TaskUpdate",
                "Changes an item of the session's own checklist.",
                f"taskId status owner addBlocks addBlockedBy {_TASK}",
            ),
            ("TaskGet", "Reads an item of the checklist.", "taskId"),
            ("TaskList", "Reads the checklist.", ""),
            ("AskUserQuestion", "Asks the user to choose.", "questions answers annotations"),
            ("EnterPlanMode", "Switches to planning.", ""),
            ("ExitPlanMode", "Shows the user a plan.", "plan planFilePath allowedPrompts"),
            ("ReportFindings", "Shows the user the findings of a review.", "level findings"),
            ("StructuredOutput", "Gives the final answer as JSON.", ""),
            ("SubagentHandback", "Gives a subagent's report to its parent.", ""),
        ],
    ),
]


def _define(name: str, description: str, arguments: str, hints: dict[str, bool]) -> Definition:
    required = [word[:-1] for word in arguments.split() if word.endswith("*")]
    properties = {
        word: {"type": "string"} if word in required else {}
        for word in arguments.replace("*", "").split()
    }
    schema = {"type": "object", "properties": properties, "required": required}
    return {"name": name, "description": description, "inputSchema": schema, "annotations": hints}


DEFINITIONS = {tool[0]: _define(*tool, hints) for hints, tools in _TOOLS for tool in tools}


def stranger(name: str) -> Definition:
    """For a tool of which only the name is known."""
    description = "Claude Code gave only this tool's name, so the worst is assumed."
    return _define(name, description, "", _ANYTHING)
