import subprocess
import sys

# In a process of its own, because Rules changes torch for good.
SCRIPT = """
from decimal import Decimal
import torch
from grader.course.assignment import Exercise, Settings
from grader.sandbox.guest.rules import Rules

exercise = Exercise(Decimal(1), forbid=("torch.Tensor.backward", "torch.gather"))
original, functions = torch.gather, []
rules = Rules(Settings(title="", module="a.py", exercises={"descend": exercise}))
for _ in range(100_000):
    functions.append(lambda: None)
    assert rules.unguarded(functions[-1]) is functions[-1]
assert torch.gather is not original and rules.unguarded(torch.gather) is original
"""


def test_a_function_at_a_freed_guards_address_is_left_alone():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
