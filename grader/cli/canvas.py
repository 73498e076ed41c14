"""Commands that use Canvas's API."""

import typer

commands = typer.Typer()
