"""Runs the command on a terminal."""

import os
import subprocess
from contextlib import contextmanager

from pexpect.fdpexpect import fdspawn
from support import COMMAND


@contextmanager
def on_terminal(*args, cwd):
    """Yield the terminal and the process. pexpect.spawn would fork a process that has threads."""
    ours, theirs = os.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    env = os.environ | {"NO_COLOR": "1"}
    with subprocess.Popen([*COMMAND, *args], cwd=cwd, env=env, **streams) as process:
        os.close(theirs)
        try:
            with fdspawn(ours, encoding="utf-8", timeout=120) as terminal:
                yield terminal, process
        except BaseException:
            process.kill()
            raise
