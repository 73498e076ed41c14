import csv
import json

import pytest
from support import grader, write

from grader.similarity.fragments import blocks, fragments
from grader.similarity.passages import passages
from grader.similarity.ranking import Index
from grader.submission import Submission

ORIGINAL = """
import torch
import torch.nn.functional as F

def shifted(scores):
    peak = scores.max(dim=1, keepdim=True).values
    return scores - peak

def loss(scores, labels):
    count = labels.numel()
    scores = shifted(scores)
    picked = F.one_hot(labels, scores.shape[1]) * scores
    total = 0
    for row in range(count):
        total += torch.log(scores[row].exp().sum()) - picked[row].sum()
    if count > 0:
        return total / count
    raise ValueError("no labels were given")
"""
DISGUISED = '''
import torch as T
from torch.nn.functional import one_hot

def loss(z: T.Tensor, y: T.Tensor) -> T.Tensor:
    """My own work."""
    acc = 0  # running sum
    n: int = y.numel()
    z = stable(z)
    hot = z * one_hot(y, z.shape[1])
    for i in range(n):
        acc = acc + (T.log(z[i].exp().sum())
                     - hot[i].sum())
    if 0 < n:
        return acc / n
    raise ValueError(f'{y} is empty')

def stable(m):
    top = m.max(keepdim=True, dim=1).values
    return m - top
'''
SHORT = "def loss(s, y):\n    return -s.log_softmax(1).gather(1, y[:, None]).mean()\n"
STUB = """
def describe(rows):
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows)]
    return ["|".join(str(c).rjust(w + 3) for c, w in zip(row, widths)) for row in rows]

def loss(scores, labels):
    raise NotImplementedError
"""
OWN = """
def loss(scores, labels):
    chances = scores.softmax(-1)
    logs = [chances[n, int(label)].log() for n, label in enumerate(labels)]  # <script>x</script>
    return sum(logs).neg().div(len(logs))
"""
PAIRED = """
def loss(scores, labels):
    spread = scores.logsumexp(dim=-1).unsqueeze(-1).expand_as(scores)
    return (spread - scores).take_along_dim(labels.view(-1, 1), -1).squeeze().mean(0)
"""


def sources(text):
    return Submission.of("answer.py", text).sources


def test_a_disguise_changes_no_fragment():
    assert fragments(sources(DISGUISED)) == fragments(sources(ORIGINAL))
    assert len(fragments(sources(ORIGINAL)) & fragments(sources(OWN))) < 5


def test_the_names_of_attributes_and_methods_do_not_matter():
    text = "class A:\n def f(self, n):\n  self.rate = n\n def g(self):\n  self.f(self.rate.sum())"
    renamed = text.replace("self", "me").replace("rate", "lr").replace("f(", "setup(")
    assert fragments(sources(renamed)) == fragments(sources(text))
    assert fragments(sources(text.replace("sum", "mean"))) != fragments(sources(text))


@pytest.mark.parametrize(
    "extra", ["def broken(:\n  pass", "x = " + "+".join("1" * 2000)], ids=["syntax", "depth"]
)
def test_code_that_cannot_be_read_hides_nothing_else(extra):
    assert fragments(sources(f"{extra}\n{ORIGINAL}")) >= fragments(sources(ORIGINAL))


@pytest.mark.parametrize("others", [0, 1, 3, 40])
def test_a_copy_is_found_in_a_class_of_any_size(others):
    copied = set(range(60))
    rest = [set(range(100 * n, 100 * n + 60)) for n in range(1, others + 1)]
    [pair] = Index([copied, copied, *rest]).pairs()
    assert (pair.first, pair.second) == (0, 1)
    assert pair.similarity > 0.95


def test_a_class_of_one_or_none_has_no_pairs():
    assert Index([]).pairs() == Index([{1, 2}]).pairs() == []


def test_a_ring_is_found_and_a_crowd_is_not():
    ring, crowd = [set(range(60))] * 5, [set(range(100, 400))] * 40
    pairs = Index([*ring, *crowd, set()]).pairs()
    assert {(p.first, p.second) for p in pairs} == {(a, b) for b in range(5) for a in range(b)}


def test_passages_face_their_counterparts():
    left, right = (blocks(sources(text)) for text in (ORIGINAL, DISGUISED))
    (loss, copy), (helper, renamed) = passages(left, right, lambda fragment: 1)
    openings = [part.lines[0].text[:10] for part in (loss, copy, helper, renamed)]
    assert openings == ["def loss(s", "def loss(z", "def shifte", "def stable"]
    assert [line.shared for line in renamed.lines] == [False, True, True]


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    root = tmp_path_factory.mktemp("similar")
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": 1}
    cells = [cell | {"source": part} for part in ["%matplotlib inline", *DISGUISED.split("\n\n")]]
    notebook = {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells}
    work = {"ada": ORIGINAL, "cy": OWN, "=dee": OWN, "gil": PAIRED, "hal": PAIRED}
    work |= {"idle": STUB, "lazy": STUB} | {f"short{n}": SHORT for n in range(8)}
    people = [f"{id},<b>{id}</b>,{'g1' if id in ('gil', 'hal') else ''}" for id in [*work, "bo"]]
    files = {
        "assignments/1/assignment.toml": 'title = "L"\nmodule = "ce.py"\nexercises.loss.points = 1',
        "assignments/1/ce.py": STUB,
        "assignments/1/test_public.py": """
            import pytest, torch

            @pytest.mark.exercise("loss")
            def test_loss(student):
                assert student.loss(torch.ones(2, 1), torch.tensor([0, 0])) == 0
            """,
        "solutions/1/ce.py": SHORT,
        "roster.csv": "\n".join(["id,name,group", *people]),
        "class/bo.ipynb": json.dumps(notebook),
    }
    write(root, files | {f"class/{id}.py": text for id, text in work.items()})
    run = grader("grade", "1", "class", "--roster", "roster.csv", "--out", "marks", cwd=root)
    assert run.returncode == 0, run.stderr
    return root


def test_the_command_lists_the_copies_alone_and_changes_no_grade(graded, tmp_path):
    folder = graded / "marks/1"
    before = (folder / "grades.csv").read_bytes()
    run = grader("similar", "1", "--course", graded, "--out", graded / "marks", cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    with (folder / "similar.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["student_a", "student_b", "similarity"]
    assert [row[:2] for row in rows] == [["ada", "bo"], ["'=dee", "cy"]]
    assert 1 >= float(rows[0][2]) >= float(rows[1][2]) > 0.9
    page = (folder / "similar.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;x" in page and "&lt;b&gt;ada" in page and "<script" not in page
    assert "bo.ipynb, cell 3" in page
    assert (folder / "grades.csv").read_bytes() == before


def test_without_a_gradebook_the_command_says_what_to_do(graded):
    run = grader("similar", "1", cwd=graded)
    assert run.returncode == 2
    assert "no gradebook" in run.stderr


def test_a_long_chain_of_elif_does_not_stop_the_search():
    branches = "".join(f"elif x == {n}: y = {n}\n" for n in range(1500))
    chain = Submission.of("a.py", f"{ORIGINAL}\nif x: y = 0\n{branches}")
    assert fragments(chain.sources) >= fragments(Submission.of("a.py", ORIGINAL).sources)
