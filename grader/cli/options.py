"""Arguments that several commands take."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path, readable=False)

id_argument = click.argument("id", required=False, help="The assignment, such as 2.3.")
course_option = click.option(
    "--course", type=PATH, metavar="DIR", help="The course, if not the one around this folder."
)
device_option = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"]),
    default="auto",
    help="auto, the default, adds CUDA when there is a GPU.",
)
out_option = click.option(
    "--out",
    type=PATH,
    default="grades",
    show_default=True,
    metavar="DIR",
    help="Where the gradebooks and reports are.",
)
no_sandbox_option = click.option(
    "--no-sandbox", is_flag=True, help="Run students' code with all your rights. Unsafe."
)
