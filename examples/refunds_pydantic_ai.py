"""A Pydantic AI agent under the hub. The refund waits for a person.

export WISHUB_KEY=...   # from the hub's connect screen
python examples/refunds_pydantic_ai.py            # a scripted model
python examples/refunds_pydantic_ai.py PROVIDER:MODEL   # needs that provider's package and key
"""

import os
import sys

from pydantic_ai import Agent
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

from wishub.client import HubError
from wishub.client.pydantic_ai import gate

PROMPT = "Order A-101 arrived broken. Refund it."
REMARK = "The order arrived broken, so I will refund all of it."


def look_up(order: str) -> str:
    """Look an order up."""
    return f"{order} is a teapot, and cost 40 dollars."


def refund(order: str, dollars: int) -> str:
    """Pay money back to a customer."""
    return f"Refunded {dollars} dollars on {order}."


def scripted(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    last = messages[-1].parts[-1]
    if not isinstance(last, ToolReturnPart):
        return ModelResponse([ToolCallPart("look_up", {"order": "A-101"})])
    if last.tool_name == "look_up":
        paying = ToolCallPart("refund", {"order": "A-101", "dollars": 40})
        return ModelResponse([TextPart(REMARK), paying])
    return ModelResponse([TextPart(str(last.content))])


def main(model: str | None) -> None:
    if model is None:
        print("No model was named, so this uses a scripted one.")
    os.environ["PYDANTIC_AI_NO_VERSION_CHECK"] = "1"  # It would otherwise go online to look.
    agent = Agent(model or FunctionModel(scripted), tools=[look_up, refund])

    gate(agent, hints={"look_up": {"read_only": True, "open_world": False}})

    print(agent.run_sync(PROMPT).output)


if __name__ == "__main__":
    try:
        main(sys.argv[1] if len(sys.argv) > 1 else None)
    except HubError as error:
        sys.exit(str(error))
