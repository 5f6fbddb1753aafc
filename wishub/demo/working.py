"""What the demo's workers share."""

import logging
import os
import sys
import threading
from collections.abc import Callable

import click

from wishub.client import Hub, HubError, Task

attached_option = click.option(
    "--attached", is_flag=True, help="Also stop when standard input is closed."
)


def serve(hub: Hub, work: Callable[[Task], str], *, attached: bool) -> None:
    worker = hub.worker(work, grace_seconds=0)

    def stop_with_the_input() -> None:
        while os.read(sys.stdin.fileno(), 1024):
            pass
        worker.stop()

    if attached:
        # A line for each waiting call would push the demo's sign-in link off the screen.
        logging.getLogger("wishub.client").setLevel(logging.ERROR)
        threading.Thread(target=stop_with_the_input, daemon=True).start()
    try:
        worker.serve()
    except HubError as error:
        raise click.ClickException(str(error)) from error
