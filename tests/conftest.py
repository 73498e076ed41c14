import os

# The command words its output for make and for Actions, and the tests may run under either.
_OUTER = ("MAKE", "MFLAGS", "ASSIGN", "EXERCISE", "FILE", "DEVICE", "GITHUB_")
for name in [name for name in os.environ if name.startswith(_OUTER)]:
    del os.environ[name]

# A check would leave a server running for each made-up course.
os.environ["GRADER_KEEP_WARM"] = "0"
