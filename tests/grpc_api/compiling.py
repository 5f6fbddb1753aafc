"""`python -m tests.grpc_api.compiling` compiles wishub.proto for the server."""

from importlib.resources import files
from pathlib import Path

from grpc_tools import protoc

FOLDER = Path(__file__).parents[2] / "apps" / "gateway" / "rpc"
COMPILED = FOLDER / "wishub.binpb"


def compile_to(target):
    paths = [f"-I{FOLDER}", f"-I{files('grpc_tools') / '_proto'}"]
    assert protoc.main(["protoc", *paths, f"--descriptor_set_out={target}", "wishub.proto"]) == 0


if __name__ == "__main__":
    compile_to(COMPILED)
