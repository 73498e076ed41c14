"""The private folder of one sandbox."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

TRACE_FILE = ".trace"  # the late imports that the sandbox made, and its stack at a crash


class Scratch:
    def __init__(self, home: str) -> None:
        self.path = tempfile.mkdtemp(dir=home)
        # Held open, so that the sandbox cannot put another file in its place.
        self._trace = Path(self.path, TRACE_FILE).open("w+b", buffering=0)  # noqa: SIM115

    def close(self) -> None:
        self._trace.close()

    def remove(self) -> str:
        """Delete the folder, and return the trace."""
        with self._trace:
            trace = self._trace.read(65536).decode(errors="replace")
        with suppress(RecursionError):
            shutil.rmtree(self.path, ignore_errors=True)
        return trace
