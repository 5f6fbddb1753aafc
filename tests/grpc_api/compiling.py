"""`python -m tests.grpc_api.compiling` compiles wishub.proto, and adds what is new to v1.txt."""

from importlib.resources import files
from pathlib import Path

from grpc_tools import protoc

FOLDER = Path(__file__).parents[2] / "apps" / "gateway" / "rpc"
COMPILED = FOLDER / "wishub.binpb"
RELEASED = Path(__file__).with_name("v1.txt")


def compile_to(target):
    paths = [f"-I{FOLDER}", f"-I{files('grpc_tools') / '_proto'}"]
    assert protoc.main(["protoc", *paths, f"--descriptor_set_out={target}", "wishub.proto"]) == 0


def outline(file):
    """A line for each thing that a generated client depends on."""
    for service in file.services_by_name.values():
        for call in service.methods:
            reply = "stream " * call.server_streaming + call.output_type.name
            yield f"{service.name}.{call.name}({call.input_type.name}) {reply}"
    for enum in file.enum_types_by_name.values():
        yield from (f"{value.name} = {value.number}" for value in enum.values)
    messages = list(file.message_types_by_name.values())
    for message in messages:
        messages += message.nested_types
        for field in message.fields:
            kind = getattr(field.message_type or field.enum_type, "name", f"type {field.type}")
            label = "repeated " * field.is_repeated + "optional " * bool(field.containing_oneof)
            yield f"{field.full_name.removeprefix('wishub.v1.')} = {field.number}: {label}{kind}"


if __name__ == "__main__":
    compile_to(COMPILED)
    from apps.gateway.rpc import contract

    lines = {*RELEASED.read_text().splitlines()}
    lines.update(outline(contract.POOL.FindFileByName("wishub.proto")))
    RELEASED.write_text("".join(f"{line}\n" for line in sorted(lines)))
