"""Commands for marking by hand."""

import typer

commands = typer.Typer()
