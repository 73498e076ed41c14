"""The command line. It parses arguments and calls the other packages, importing each on demand."""

import io
import sys

import typer

from grader.cli import author, canvas, marking, publish, similar, staff, student
from grader.errors import GraderFault, Refused

app = typer.Typer(
    help="Checks and grades PyTorch exercises.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for audience in (student, staff, marking, similar, canvas, author, publish):
    app.add_typer(audience.commands)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        app(prog_name="grader")
    except (Refused, GraderFault, OSError) as error:
        from grader.reports.text import printable

        print(f"grader: {printable(str(error))}", file=sys.stderr)
        sys.exit(getattr(error, "exit_status", GraderFault.exit_status))
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception:
        import traceback

        traceback.print_exc()
        sys.exit(GraderFault.exit_status)
