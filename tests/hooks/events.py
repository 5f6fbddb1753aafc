"""Events in the format that Claude Code documents. None was recorded from Claude Code itself."""

import uuid


def event(name, session="session-1", cwd="/work", **fields):
    return {
        "session_id": session,
        "transcript_path": f"/home/ana/.claude/projects/work/{session}.jsonl",
        "cwd": str(cwd),
        "permission_mode": "default",
        "hook_event_name": name,
        **fields,
    }


def call(tool, tool_input, **fields):
    call_id = f"toolu_{uuid.uuid4().hex}"
    return event("PreToolUse", tool_name=tool, tool_input=tool_input, tool_use_id=call_id, **fields)


def read(path="/work/a.py", **fields):
    return call("Read", {"file_path": str(path)}, **fields)


def bash(command="git push --force", **fields):
    return call("Bash", {"command": command}, **fields)


def result(of, response="done"):
    return of | {"hook_event_name": "PostToolUse", "tool_response": response, "duration_ms": 12}


def failure(of, error, **fields):
    return of | {"hook_event_name": "PostToolUseFailure", "error": error} | fields


def decision(answer):
    return answer["hookSpecificOutput"].get("permissionDecision")


def reason(answer):
    assert decision(answer) == "deny"
    return answer["hookSpecificOutput"]["permissionDecisionReason"]


def context(answer):
    return answer["hookSpecificOutput"]["additionalContext"]
