import os

import click

from wishub.cli.local import local_hub

_PORT = click.IntRange(0, 65535)
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_NO_TLS = (
    "Keys reach that port unencrypted. Set WISHUB_GRPC_TLS_CERT and WISHUB_GRPC_TLS_KEY, "
    "unless a proxy in front of it has TLS."
)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Address to listen on.")
@click.option("--port", default=8000, show_default=True, type=_PORT, help="0 picks a free one.")
@click.option("--grpc-port", type=_PORT, help="Also serve gRPC, on this port. 0 leaves it off.")
def serve(host: str, port: int, grpc_port: int | None) -> None:
    """Migrate the database, then serve the hub."""
    with local_hub():
        from django.conf import settings

        from apps.accounts import sign_in
        from apps.accounts.models import User
        from apps.core import links
        from wishub import server, startup

        listener = server.Listener(host, port)
        grpc_host = settings.WISHUB_GRPC_HOST or host
        grpc_port = settings.WISHUB_GRPC_PORT if grpc_port is None else grpc_port
        grpc = server.listen_for_grpc(grpc_host, grpc_port) if grpc_port else None

        def announce() -> None:
            click.echo(f"WisHub is serving at {listener.url}")
            click.echo(f"Its data is in {startup.whereabouts()}")
            if grpc:
                click.echo(f"gRPC is at {grpc.url}")
                if grpc.url.startswith("grpc:") and grpc_host not in _LOOPBACK:
                    click.echo(_NO_TLS, err=True)
            if not User.objects.exists():
                link = links.page("set-up", sign_in.make_link(None))
                click.echo(f"Create the first admin with this one-time link:\n\n  {link}\n")

        server.serve(listener, grpc=grpc, when_ready=announce)


@click.command()
@click.option("--port", type=_PORT, help="[default: 8000, or a free one if that is taken]")
def demo(port: int | None) -> None:
    """Serve a demo with scripted agents and a guide.

    It keeps to a data folder of its own, and never opens your hub's database.
    """
    from wishub import environment

    folder = environment.data_dir() / "demo"
    # The demo signs anyone with its link in as an admin, so it must never open a real hub.
    for name in ("DATABASE_URL", "REDIS_URL", "SECRET_KEY", "PUBLIC_URL"):
        os.environ.pop(f"WISHUB_{name}", None)
    os.environ["WISHUB_DATA_DIR"] = str(folder)
    with local_hub():
        from wishub.demo import host

        host.serve(port, announce=click.echo)


@click.command()
@click.option("--concurrency", default=4, show_default=True, type=click.IntRange(1))
def worker(concurrency: int) -> None:
    """Run background tasks and the periodic sweeps. Several workers may run."""
    with local_hub():
        from django.conf import settings

        from wishub import background

        if not settings.WISHUB_REDIS_URL:
            raise click.ClickException(
                "A worker needs WISHUB_REDIS_URL. Without it, `wishub serve` does this work itself."
            )
        background.work(concurrency, when_ready=lambda: click.echo("WisHub's worker is running"))
