"""The command that looks for copies."""

import typer

commands = typer.Typer()
