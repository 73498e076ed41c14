"""A suite that cannot be imported. tests/student/test_check.py follows one to the command."""

import pytest
from support import write

from grader.course import Course
from grader.engine.pool import Engine
from grader.errors import GraderFault

SETTINGS = 'title = "A"\nmodule = "a.py"\n[exercises.f]\npoints = 1'
BROKEN = {
    "syntax": ("import torch\ndef test(:\n", "test_hidden.py:2: SyntaxError"),
    "absent": ("\nimport d2l_absent\n", "test_hidden.py:2: ModuleNotFoundError"),
    "raises": ("import torch\n\ntorch.ones(2).view(3)\n", "test_hidden.py:3: RuntimeError"),
    "helper": ("import shared\n", "shared.py:2: NameError"),
    "skips": ("import pytest\npytest.importorskip('d2l_absent')\n", "test_hidden.py:2: Skipped"),
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    files = {"assignments/shared.py": "\ntypo\n"}
    for id, (source, _) in BROKEN.items():
        files |= {
            f"assignments/{id}/assignment.toml": SETTINGS,
            f"assignments/{id}/a.py": "def f(): ...",
            f"assignments/{id}/test_public.py": "",
            f"solutions/{id}/test_hidden.py": source,
        }
    return Course(write(tmp_path_factory.mktemp("course"), files))


@pytest.fixture(scope="module")
def engine():
    with Engine(jobs=1) as engine:
        yield engine


@pytest.mark.parametrize("id", BROKEN)
def test_a_broken_suite_has_its_file_and_line(course, engine, id):
    with pytest.raises(GraderFault, match=BROKEN[id][1]):
        engine.info(course.assignment(id))
