from pathlib import Path

import click


@click.group()
def pack() -> None:
    """Work on domain packs and screening lists."""


@pack.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--names", is_flag=True, help="Print a list's names as they were read.")
@click.option("--encoding", default="", help="That of a file that is not UTF-8, such as cp1250.")
def check(file: Path, names: bool, encoding: str) -> None:
    """Check a pack (.yaml or .yml), or any other FILE as a screening list. It needs no hub."""
    from django.conf import settings

    from wishub.cli.local import reporting

    if not settings.configured:
        settings.configure(USE_I18N=False)
    from apps.domains import files, list_files, pack_files

    with reporting():
        data = file.read_bytes()
        if file.suffix.lower() in (".yaml", ".yml"):
            read = pack_files.load(files.text_of(data, str(file), encoding), str(file))
            click.echo(f"{read.name}: {len(read.labels)} detectors, {len(read.rules)} rules.")
            return
        listed = list_files.load(data, str(file), encoding)
    for warning in listed.warnings:
        click.echo(warning, err=True)
    click.echo("\n".join(listed.names) if names else f"{len(listed.names)} names.")
