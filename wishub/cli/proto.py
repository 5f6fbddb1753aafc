from importlib.resources import files
from typing import IO

import click


@click.command()
@click.option("--output", "-o", type=click.File("wb"), default="-", help="Save it in this file.")
def proto(output: IO[bytes]) -> None:
    """Print the .proto of the gRPC interface. It needs no server."""
    output.write(files("apps.gateway.rpc").joinpath("wishub.proto").read_bytes())
