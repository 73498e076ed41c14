"""The command line. It parses arguments, calls the other packages, and prints what they return."""

import gc
import io
import sys
lazy import traceback

import click

from grader.cli import author, canvas, marking, publish, similar, staff, student
from grader.errors import GraderFault, Refused
lazy from grader.reports.text import printable

_PARTS = (student, staff, marking, similar, canvas, author, publish)
app = click.Group(
    commands=[command for part in _PARTS for command in part.commands.commands.values()],
    help="Checks and grades PyTorch exercises.",
)
click.version_option(package_name="tensor-grader")(app)


def main() -> None:
    gc.set_threshold(100_000)  # a class's rows would start many collections that free nothing
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        app(prog_name="grader", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except (Refused, GraderFault, OSError) as error:
        print(f"grader: {printable(str(error))}", file=sys.stderr)
        sys.exit(getattr(error, "exit_status", GraderFault.exit_status))
    except KeyboardInterrupt, click.Abort:
        sys.exit(130)
    except Exception:
        traceback.print_exc()
        sys.exit(GraderFault.exit_status)
