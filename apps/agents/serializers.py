from typing import Any

from rest_framework import serializers

from apps.agents.arguments import Kind
from apps.agents.models import Level
from apps.agents.tools import MAX_TOOLS
from apps.core.serializers import Choice, Count, Input, Object, Output, Texts


class AgentTypeFields(Input):
    name = serializers.CharField(max_length=200, required=False, allow_blank=True)
    description = serializers.CharField(max_length=2000, required=False, allow_blank=True)
    capabilities = Texts(required=False, max_length=100, help_text="Empty for any.")


class AgentTypeInput(AgentTypeFields):
    type_id = serializers.RegexField(r"^[^/]+\Z", max_length=100)


class AgentTypeOutput(Output):
    type_id = serializers.CharField(source="pk")
    name = serializers.CharField()
    description = serializers.CharField()
    capabilities = Texts()


class AgentFields(Input):
    description = serializers.CharField(max_length=2000, required=False, allow_blank=True)
    capabilities = Texts(required=False, max_length=100)
    max_concurrent_tasks = Count(min_value=1, max_value=10_000, required=False)
    workspaces = Texts(required=False, max_length=100, help_text="Full paths of folders.")
    task_types = Texts(required=False, max_length=100, help_text="Those it may use; empty for any.")
    level = Choice(Level.values, required=False, help_text="Admins only.")
    observe = serializers.BooleanField(required=False, help_text="Admins only.")
    may_name_owner = serializers.BooleanField(required=False)


class AgentInput(AgentFields):
    agent_id = serializers.CharField()
    agent_name = serializers.CharField(source="name", max_length=200)
    agent_type = serializers.CharField(source="type", max_length=100)
    owner = serializers.CharField(max_length=150, required=False, help_text="Admins only.")


class AgentChange(AgentFields):
    agent_name = serializers.CharField(source="name", max_length=200, required=False)
    is_active = serializers.BooleanField(required=False)


class AgentOutput(Output):
    agent_id = serializers.CharField(source="pk")
    agent_name = serializers.CharField(source="name")
    agent_type = serializers.CharField(source="type")
    description = serializers.CharField()
    capabilities = Texts()
    max_concurrent_tasks = serializers.IntegerField()
    owner = serializers.CharField(source="owner.username")
    may_name_owner = serializers.BooleanField()
    task_types = Texts()
    workspaces = Texts()
    level = serializers.ChoiceField(Level.values)
    observe = serializers.BooleanField()
    is_active = serializers.BooleanField()
    created_at = serializers.DateTimeField()


class NewAgentOutput(AgentOutput):
    key = serializers.CharField(help_text="Shown this once.")


class ToolsInput(Input):
    tools = serializers.ListField(child=Object(), max_length=MAX_TOOLS, help_text="As in MCP.")


class Overrides(Input):
    readOnlyHint = serializers.BooleanField(required=False)
    destructiveHint = serializers.BooleanField(required=False)
    openWorldHint = serializers.BooleanField(required=False)


class Kinds(Object):
    def to_internal_value(self, data: Any) -> Any:
        kinds = super().to_internal_value(data)
        return {name: Choice(Kind.values).run_validation(kind) for name, kind in kinds.items()}


class VerifyInput(Input):
    names = Texts(required=False, max_length=MAX_TOOLS, help_text="All, if left out.")
    fingerprints = serializers.DictField(
        child=serializers.CharField(), required=False, help_text="By name: what was reviewed."
    )
    overrides = serializers.DictField(child=Overrides(), required=False)
    argument_kinds = serializers.DictField(
        child=Kinds(), required=False, help_text="By tool, then by argument."
    )


class UnverifyInput(Input):
    names = Texts(max_length=MAX_TOOLS)


class AuthoriseInput(Input):
    name = serializers.CharField(max_length=200)
    classes = Texts(max_length=100, help_text="Glob patterns; `*` is every class.")


class HintsOutput(Output):
    read_only = serializers.BooleanField()  # type: ignore[assignment]
    destructive = serializers.BooleanField()
    open_world = serializers.BooleanField()


class ToolOutput(Output):
    name = serializers.CharField()
    definition = Object()
    fingerprint = serializers.CharField()
    verified = serializers.BooleanField()
    verified_by = serializers.CharField()
    overrides = Object()
    hints = HintsOutput(help_text="What the gate believes.")
    argument_kinds = Object(source="kinds", help_text="The hub's guesses, as corrected.")
    auto_classes = Texts()


class ToolsOutput(Output):
    tools = ToolOutput(many=True)
