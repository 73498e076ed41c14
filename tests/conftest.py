import os
import signal

import pytest

pytest.register_assert_rewrite("browsing")

# The command words its output for make and for Actions, and the tests may run under either.
_OUTER = ("MAKE", "MFLAGS", "ASSIGN", "EXERCISE", "FILE", "DEVICE", "GITHUB_")
for name in [name for name in os.environ if name.startswith(_OUTER)]:
    del os.environ[name]

# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# A check would leave a server running for each made-up course.
os.environ["GRADER_KEEP_WARM"] = "0"
