"""One `grader check --watch`, through the ways in which files get saved."""

import json
import re
import signal
import subprocess

import psutil
from support import COMMAND, write

from grader.course import Course
from grader.student.notebook import build_notebook


def test_each_save_gives_a_result(make_course):
    course = make_course()
    folder, stub = course / "assignments/1", (course / "assignments/1/signs.py").read_text()
    blank = build_notebook(Course(course).assignment("1"))
    process = subprocess.Popen(
        [*COMMAND, "check", "1", "--watch", "--json", "assignments/1/out.json"],
        cwd=course,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )

    def report():
        lines = []
        for line in process.stdout:
            if "Ctrl-C stops" in line:
                return " ".join("".join(lines).split())
            lines.append(line)
        raise AssertionError("".join(lines))

    def save(name, text):
        write(course, {"draft": text}).joinpath("draft").replace(folder / name)
        return report()

    try:
        assert "score: 0/17.5" in report()
        judges = psutil.Process(process.pid).children()

        write(folder, {"signs.py": "def double(x):\n    return 2 * x\n"})
        assert "score: 10/17.5" in report()
        assert json.loads((folder / "out.json").read_bytes())["score"] == 10

        write(folder, {"tools/maths.py": "def twice(x):\n    return x\n"})
        uses_helper = "from tools.maths import twice\ndef double(x):\n    return twice(x)\n"
        assert "score: 0/17.5" in save("signs.py", uses_helper)
        assert "score: 10/17.5" in save("tools/maths.py", "def twice(x):\n    return x + x\n")

        slip = save("signs.py", "def double(x):\n    return x - x\n")
        assert re.search("score: 0/17.5.*likely mistake: signs.py:2", slip)
        assert (
            json.loads((folder / "out.json").read_bytes())["exercises"][0]["suspect"]["line"] == 2
        )

        # The first reading leaves the loop out, and is shown before the second has run.
        late = "F = [1]\nfor f in [F]:\n    globals()['F'] = [2]\ndouble = lambda x: F[0] * x\n"
        assert re.findall(r"score: (\d+)", save("signs.py", late)) == ["0", "10"]

        assert "SyntaxError" in save("signs.py", "def double(x):\n    return (2 *")
        assert "cannot decode signs.py" in save("signs.py", b"\xff\xfe\0")
        assert "score: 0/17.5" in save("signs.py", stub)
        filled = blank.replace("raise NotImplementedError", "return -x")
        assert "signs.ipynb" in save("signs.ipynb", filled)
        assert json.loads((folder / "out.json").read_bytes())["score"] == 5
        assert psutil.Process(process.pid).children() == judges

        suite = (folder / "test_public.py").read_text()
        assert "score: 15/17.5" in save("test_public.py", suite.replace("2 * X", "-X"))

        judges += psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=30)[0]
        assert process.returncode == 130
        assert not any(j.is_running() and j.status() != psutil.STATUS_ZOMBIE for j in judges)
    finally:
        process.kill()
        process.wait()
