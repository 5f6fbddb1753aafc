"""A LangChain agent under the hub. The refund waits for a person.

export WISHUB_KEY=...   # from the hub's connect screen
python examples/refunds_langchain.py            # a scripted model
python examples/refunds_langchain.py PROVIDER:MODEL   # needs that provider's package and key
"""

import sys
from typing import Any, Self

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langsmith import tracing_context

from wishub.client import HubError
from wishub.client.langchain import gate

PROMPT = "Order A-101 arrived broken. Refund it."
REMARK = "The order arrived broken, so I will refund all of it."


def look_up(order: str) -> str:
    """Look an order up."""
    return f"{order} is a teapot, and cost 40 dollars."


def refund(order: str, dollars: int) -> str:
    """Pay money back to a customer."""
    return f"Refunded {dollars} dollars on {order}."


class Scripted(BaseChatModel):
    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, *args: Any, **kwargs: Any) -> Self:
        return self

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        looking = {"id": "1", "name": "look_up", "args": {"order": "A-101"}}
        paying = {"id": "2", "name": "refund", "args": {"order": "A-101", "dollars": 40}}
        turns = [
            AIMessage("", tool_calls=[looking]),
            AIMessage(REMARK, tool_calls=[paying]),
            AIMessage(messages[-1].content),
        ]
        return ChatResult(generations=[ChatGeneration(message=turns[len(messages) // 2])])


def main(model: str | None) -> None:
    if model is None:
        print("No model was named, so this uses a scripted one.")
    agent = create_agent(model or Scripted(), [look_up, refund])

    gate(agent, hints={"look_up": {"read_only": True, "open_world": False}})

    with tracing_context(enabled=False):  # Or the environment may send traces to LangSmith.
        print(agent.invoke({"messages": [HumanMessage(PROMPT)]})["messages"][-1].text)


if __name__ == "__main__":
    try:
        main(sys.argv[1] if len(sys.argv) > 1 else None)
    except HubError as error:
        sys.exit(str(error))
