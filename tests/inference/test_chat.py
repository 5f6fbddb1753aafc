import json
import threading
from decimal import Decimal

import pytest

from apps.inference import chat
from tests.support.chat import KEY, MODEL, ChatServer, Fails, Raw, Says, calls, gives
from tests.support.hub import free_port

ASK = [{"role": "user", "content": "What is 2 + 3?"}]
ADD = chat.Tool(
    "add",
    "Adds numbers.",
    {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]},
)
SUM = {"type": "object", "properties": {"sum": {"type": "integer"}}, "required": ["sum"]}
ADDING = gives({"thought": "I should add.", "action": {"tool": "add", "arguments": {"a": 2}}})
ANSWERING = gives({"action": {"tool": "final_answer", "arguments": {"answer": "5"}}})
LLAMA_CPP = {"timings": {"prompt_n": 9}}
FIVE = {"choices": [{"message": {"content": "5"}}]}
PARTS = [{"type": "thinking", "thinking": []}, {"type": "text", "text": "5"}]


@pytest.fixture
def model(settings, monkeypatch):
    with ChatServer() as server:
        server.set_in(settings)
        server.waits = []
        monkeypatch.setattr(chat, "sleep", server.waits.append)
        monkeypatch.setattr(chat, "_is_native", {})
        yield server


def failure(**options):
    with pytest.raises(chat.ChatError) as caught:
        chat.complete(ASK, **options)
    return caught.value


def test_without_a_model_it_says_how_to_set_one():
    assert not chat.is_set()
    assert "WISHUB_LLM_URL" in str(failure())


def test_text_is_streamed_and_priced(model, settings):
    settings.WISHUB_LLM_INPUT_USD, settings.WISHUB_LLM_OUTPUT_USD = Decimal(3), Decimal(15)
    model.will(Says("Two and three make five.", reasoning="Add them. ", tokens=(1000, 100)))
    pieces = []

    reply = chat.complete(ASK, on_text=pieces.append)

    assert reply.text == "Two and three make five."
    assert "".join(pieces) == "Add them. Two and three make five."
    assert len([piece for piece in pieces if piece]) > 3
    assert reply.usage == chat.Usage(1000, 100, Decimal("0.0045"))
    assert model.requests[0]["model"] == MODEL
    assert model.headers[0]["Authorization"] == f"Bearer {KEY}"


def test_another_model_may_be_named_and_no_other_key_is_sent(model, settings, monkeypatch):
    settings.WISHUB_LLM_KEY = ""
    monkeypatch.setenv("OPENAI_API_KEY", "for-another-server")
    model.will(Says("5"))

    chat.complete(ASK, model="reviewer")

    assert model.requests[0]["model"] == "reviewer"
    assert "for-another-server" not in str(model.headers[0])


def test_tokens_are_estimated_where_the_server_counts_none(model):
    model.will(Fails(422, "stream_options is unknown."), Says("x" * 400, tokens=None))

    usage = chat.complete(ASK).usage

    assert "stream_options" not in model.requests[1]
    assert usage.input_tokens > 0
    assert usage.output_tokens == 101


@pytest.mark.parametrize("streams", [True, False])
def test_native_calls(model, streams):
    model.will(Says("Twice.", [("add", {"a": 2}), ("add", "")], streams=streams), Says("5"))

    reply = chat.complete(ASK, tools=[ADD])
    results = [chat.result_of(call.id, "5") for call in reply.calls]
    answer = chat.complete([*ASK, chat.message_of(reply), *results], tools=[ADD])

    assert [(call.name, call.arguments) for call in reply.calls] == [("add", {"a": 2}), ("add", {})]
    assert (answer.text, answer.calls, len(model.requests)) == ("5", [], 2)
    assert [m["role"] for m in model.requests[1]["messages"]][1:] == ["assistant", "tool", "tool"]


@pytest.mark.parametrize(
    "native",
    [
        Fails(400, "No tools here."),
        Fails(500, "tools need --jinja"),
        Says("I guess 7.", extra=LLAMA_CPP),
    ],
)
def test_auto_falls_back_to_json_and_remembers(model, native):
    model.will(native, ADDING, ANSWERING)
    pieces = []

    reply = chat.complete(ASK, tools=[ADD], on_text=pieces.append)
    so_far = [*ASK, chat.message_of(reply), chat.result_of(reply.calls[0].id, "five")]
    answer = chat.complete(so_far, tools=[ADD])

    assert (reply.calls[0].name, reply.calls[0].arguments, answer.text) == ("add", {"a": 2}, "5")
    assert "".join(pieces).endswith("I should add.")
    assert ["tools" in request for request in model.requests] == [True, False, False]
    last = model.requests[2]
    assert last["response_format"]["type"] == "json_schema"
    assert [m["role"] for m in last["messages"]] == ["system", "user", "assistant", "user"]
    assert "add(a: integer): Adds numbers." in model.heard()
    assert 'Result of add:\nfive\n\nThe task was: "What is 2 + 3?"' in model.heard()


def test_an_answer_that_needs_no_tool_does_not_end_native_calls(model):
    model.will(Says("5", extra=LLAMA_CPP), ANSWERING, calls("add", a=1))

    assert chat.complete(ASK, tools=[ADD]).text == "5"
    assert chat.complete(ASK, tools=[ADD]).calls[0].arguments == {"a": 1}


@pytest.mark.parametrize(
    "reply",
    [
        Says("5"),
        Says("5", streams=False),
        Raw(json.dumps(FIVE, indent=2), "text/plain"),
        Raw(json.dumps(FIVE | {"usage": {"total_tokens": 9}}), "application/json"),
        Raw(json.dumps({"choices": [FIVE["choices"][0] | {"finish_reason": None}]}), "text/json"),
        Raw(json.dumps({"choices": [{"message": {"content": PARTS}}]}), "application/json"),
        Says("<think>Add them.</think>\n\n5"),
        Raw(f": hello\r\n\r\ndata:{json.dumps(FIVE)}\r\n\r\ndata: [DONE]"),
    ],
)
def test_a_plain_servers_answer_takes_one_request(model, reply):
    model.will(reply)

    assert (chat.complete(ASK, tools=[ADD]).text, len(model.requests)) == ("5", 1)


def test_a_conversation_that_is_too_long_is_no_refusal_of_tools(model):
    model.will(Fails(400, "The maximum context length is 8192 tokens."), ADDING)

    assert "maximum context length" in str(failure(tools=[ADD]))


def test_a_tool_with_no_arguments_is_sent_with_its_empty_properties(model):
    model.will(calls("ping"))

    chat.complete(ASK, tools=[chat.Tool("ping", "Pings.", {"type": "object"})])

    [tool] = model.requests[0]["tools"]
    assert tool["function"]["parameters"] == {"type": "object", "properties": {}}


def test_a_chosen_way_is_kept_to(model, settings):
    model.will(Fails(400, "No tools here."), ADDING)

    settings.WISHUB_LLM_TOOL_CALLS = "native"
    assert str(failure(tools=[ADD])) == "The model's server answered 400. No tools here."
    settings.WISHUB_LLM_TOOL_CALLS = "json"
    assert chat.complete(ASK, tools=[ADD]).calls[0].name == "add"
    assert "tools" not in model.requests[1]


def test_a_value_is_validated_and_the_model_told_what_was_wrong(model):
    model.will(gives({"sum": "five"}), Says('```json\n{"sum": 5}\n```'))

    reply = chat.complete(ASK, schema=SUM)

    assert reply.value == {"sum": 5}
    assert '$.sum breaks type "integer"' in model.heard()
    assert reply.usage.input_tokens == 200


def test_a_server_that_takes_no_schema_is_asked_in_words(model):
    model.will(Fails(400, "Unknown response_format."), gives({"sum": 5}))

    assert chat.complete(ASK, schema=SUM).value == {"sum": 5}
    assert "response_format" not in model.requests[1]
    assert '"required":["sum"]' in model.heard()


def test_it_waits_as_told_and_otherwise_backs_off(model):
    model.will(Fails(429, headers={"Retry-After": "7"}), Fails(503), Fails(500), Says("5"))

    assert chat.complete(ASK).text == "5"
    assert model.waits == [7, 1, 2]


@pytest.mark.parametrize(
    ("reply", "cause", "tries"),
    [
        (Fails(429, f"Slow down, {KEY}."), "answered 429. Slow down, [key].", 4),
        (Fails(429, headers={"Retry-After": "3600"}), "asks to wait 3600 s", 1),
        (Fails(401, f"Wrong key {KEY[:12]}***"), "answered 401. Check WISHUB_LLM_KEY.", 1),
        (Fails(404, "No such model."), "answered 404. No such model.", 1),
        (Raw("data: {broken\n\n"), "is not a chat completion", 4),
        (Raw("data: [1]\n\n"), "is not a chat completion", 4),
        (Raw(json.dumps({"choices": 3}), "application/json"), "is not a chat completion", 4),
        (Raw('data: {"error": {"message": "Out of memory."}}\n\n'), "Out of memory.", 4),
        (Raw('{"error": "No credit."}', "application/json"), "No credit.", 4),
        (Raw(f"data: {json.dumps(FIVE)}\n\nerror: Full.\n\ndata: [DONE]\n\n"), "Full.", 4),
        (Raw("<html>Hello</html>", "text/html"), "ended before it was complete", 4),
        (Says("Half a sent", finish_reason=None), "ended before it was complete", 4),
        (Says("On and on", finish_reason="length"), "length limit", 4),
        (Says("The first half", finish_reason="content_filter"), "content filter", 4),
        (Says(""), "is empty", 4),
        (Says("", [("add", '{"a": ')]), "is not valid JSON", 4),
        (Says("", [("add", '{"a": NaN}')]), "is not valid JSON", 4),
        (Says("", [("add", "[1]")]), "an object of arguments", 4),
    ],
)
def test_failures_are_bounded_and_clear(model, reply, cause, tries):
    model.will(*[reply] * 5)

    error = failure(tools=[ADD])

    assert cause in str(error)
    assert KEY[:12] not in str(error)
    assert len(model.requests) == tries


def test_what_failed_tries_cost_is_not_lost(model):
    model.will(*[Says("Not JSON.")] * 4)

    assert failure(schema=SUM).usage.output_tokens == 40


def test_a_silent_or_absent_server(model, settings):
    settings.WISHUB_LLM_SECONDS = 0.1
    model.will(*[Says("Hm", until=threading.Event())] * 4)
    assert "did not answer within 0.1 s" in str(failure())

    settings.WISHUB_LLM_URL, settings.WISHUB_LLM_SECONDS = f"http://127.0.0.1:{free_port()}", 5
    assert "could not be reached" in str(failure())


def test_signs_of_life_do_not_put_off_the_deadline(model, settings):
    settings.WISHUB_LLM_SECONDS = 0.1
    model.will(*[Raw("", filler=": waiting\n\n"), Raw("", "application/json", filler=" ")] * 2)

    assert "did not answer within 0.1 s" in str(failure())


def test_a_finished_reply_is_kept_though_its_stream_stays_open(model, settings):
    settings.WISHUB_LLM_SECONDS = 2
    chunk = {"choices": [FIVE["choices"][0] | {"finish_reason": "stop"}]}
    model.will(Raw(f"data: {json.dumps(chunk)}\n\n", filler=": waiting\n\n"))

    assert (chat.complete(ASK).text, len(model.requests)) == ("5", 1)


def test_a_count_of_nothing_is_no_count(model):
    model.will(Says("x" * 400, tokens=(0, 0)))

    assert chat.complete(ASK).usage.output_tokens == 101


def test_the_listener_can_hang_up_between_tries(model):
    model.will(Fails(429), Says("5"))

    with pytest.raises(ZeroDivisionError):
        chat.complete(ASK, on_text=lambda text: 1 / 0)
    assert len(model.requests) == 1


def test_the_listener_can_hang_up(model):
    def leave(text):
        raise ValueError("Enough.")

    model.will(Says("A long story", until=threading.Event()))

    with pytest.raises(ValueError, match="Enough"):
        chat.complete(ASK, on_text=leave)
    assert len(model.requests) == 1
