"""What `breakpoint()` does in a sandbox."""

import linecache
from pathlib import Path

from grader.program.parsing import label
from grader.submission import Submission


def pass_over(*args: object, **kwargs: object) -> None:
    print("(breakpoint() was passed over: add --debug to stop there)")


def lend_source(submission: Submission) -> None:
    """The code is in no file that pdb could open. It asks under an absolute path too."""
    for source in submission.sources:
        for cell in source.cells:
            name, lines = label(source, cell), cell.text.splitlines(keepends=True)
            for key in (name, str(Path(name).absolute())):
                linecache.cache[key] = (0, None, lines, key)
