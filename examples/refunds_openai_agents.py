"""An agent of the OpenAI Agents SDK under the hub. The refund waits for a person.

export WISHUB_KEY=...   # from the hub's connect screen
python examples/refunds_openai_agents.py            # a scripted model
python examples/refunds_openai_agents.py MODEL      # a real one; needs OPENAI_API_KEY
"""

import sys

from agents import Agent, Runner, function_tool, set_tracing_disabled
from agents.testing import ModelCall, ModelStep, ScriptedModel, assistant_message, function_call

from wishub.client import HubError
from wishub.client.openai_agents import gate

PROMPT = "Order A-101 arrived broken. Refund it."
REMARK = "The order arrived broken, so I will refund all of it."


def look_up(order: str) -> str:
    """Look an order up."""
    return f"{order} is a teapot, and cost 40 dollars."


def refund(order: str, dollars: int) -> str:
    """Pay money back to a customer."""
    return f"Refunded {dollars} dollars on {order}."


def scripted() -> ScriptedModel:
    def repeat_last_result(call: ModelCall) -> ModelStep:
        last = call.input[-1]
        assert isinstance(last, dict)
        return ModelStep(output=[assistant_message(str(last.get("output")))])

    paying = function_call("refund", {"order": "A-101", "dollars": 40}, call_id="2")
    return ScriptedModel(
        [
            [function_call("look_up", {"order": "A-101"}, call_id="1")],
            [assistant_message(REMARK), paying],
            ModelStep.respond(repeat_last_result),
        ]
    )


def main(model: str | None) -> None:
    if model is None:
        print("No model was named, so this uses a scripted one.")
    set_tracing_disabled(True)  # The SDK would otherwise send traces to OpenAI.
    agent = Agent(
        "Clerk", model=model or scripted(), tools=[function_tool(look_up), function_tool(refund)]
    )

    gate(agent, hints={"look_up": {"read_only": True, "open_world": False}})

    print(Runner.run_sync(agent, PROMPT).final_output)


if __name__ == "__main__":
    try:
        main(sys.argv[1] if len(sys.argv) > 1 else None)
    except HubError as error:
        sys.exit(str(error))
