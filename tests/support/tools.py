"""Tool definitions for tests, one of each kind that the gate tells apart."""


def tool(name, properties, *, required=(), **annotations):
    schema = {"type": "object", "properties": properties, "required": list(required)}
    hints = {"openWorldHint": False} | annotations
    return {
        "name": name,
        "description": f"The tool {name}.",
        "inputSchema": schema,
        "annotations": hints,
    }


TEXT = {"type": "string"}
READ = tool("read_file", {"path": TEXT}, readOnlyHint=True)
WRITE = tool("write_file", {"path": TEXT, "content": TEXT})
ADD = tool("add_note", {"text": TEXT}, destructiveHint=False)
DELETE = tool("delete_file", {"path": TEXT})
REFUND = tool("refund", {"amount": {"type": "integer"}}, required=["amount"], openWorldHint=True)
SHELL = tool("run_command", {"command": TEXT, "description": TEXT}, openWorldHint=True)
TOOLS = [READ, WRITE, ADD, DELETE, REFUND]
