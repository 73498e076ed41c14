"""`make demo`: makes up a class for assignment 2.3, and grades it."""

import shutil
from pathlib import Path

from benchmarks.classes import make_class
from grader.cli.staff_text import print_run
from grader.course import Course
from grader.staff.grade import grade_class

OUT = Path("grades/demo")


def main() -> None:
    assignment = Course.find().assignment("2.3")
    folder = OUT / "made-up-class"
    shutil.rmtree(OUT, ignore_errors=True)
    make_class(assignment, folder, 36, mistakes=0.6, notebooks=0.3, hanging=1, unfinished=0.1)
    model = assignment.solution.read_text(encoding="utf-8")
    special = {
        "s0036.py": model + "\ndef jacobian(f, x):\n    return torch.func.jacrev(f)(x)\n",
        "s0037.py": model + "\ndef vjp(f, x, v)\n    return v\n",
        "s0038.py": model + "\nwhile True:\n    loss = evaluate(torch.sin, torch.ones(3))\n",
        "s0039.pdf": "%PDF-1.7",
    }
    for name, text in special.items():
        (folder / name).write_text(text, encoding="utf-8")
    print(f"Made up a class of 40 in {folder}, and grading it.\n")
    print_run(grade_class(assignment, folder, OUT, sandbox="preferred"))


if __name__ == "__main__":
    main()
