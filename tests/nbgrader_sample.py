"""A made-up nbgrader source notebook, and what a student makes of its released copy."""

import json
import re
from textwrap import dedent


def cell(source, kind="code", **marks):
    metadata = {"nbgrader": {"schema_version": 3, **marks}} if marks else {}
    rest = {"outputs": [], "execution_count": None} if kind == "code" else {}
    return {"cell_type": kind, "metadata": metadata, "source": dedent(source).strip(), **rest}


def prose(source, **marks):
    return cell(source, "markdown", **marks)


def answer(id, source):
    return cell(source, grade=False, solution=True, grade_id=id)


def checks(id, points, source):
    return cell(source, grade=True, solution=False, locked=True, grade_id=id, points=points)


def notebook(cells):
    return json.dumps(
        {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells}, indent=1
    )


def filled_in(cells, changes=()):
    """The notebook as a student saves it: no hidden tests, and the solutions after `changes`."""
    text = notebook([c | {"source": _released(c["source"])} for c in cells])
    for old, new in dict(changes).items():
        assert old in text, old
        text = text.replace(old, new)
    return text


def _released(source):
    source = re.sub(r"(?s)\W*BEGIN (HIDDEN TESTS|MARK SCHEME).*?END \1", "", source)
    return re.sub(r" *### (BEGIN|END) SOLUTION\n?", "", source)


CELLS = [
    prose("# Centring\n\nThe gains are in a file. ![](figure.svg)"),
    cell("""
        %matplotlib inline
        import torch
        import matplotlib.pyplot as plt
        from torch import nn
        """),
    cell("""
        gains = torch.tensor([float(line) for line in open("gains.txt")])
        x = torch.tensor([[1.0, 2.0], [3.0, 6.0]])
        plt.plot(gains)
        """),
    answer(
        "centre",
        '''
        def centre(x):
            """Subtract each column's mean."""
            ### BEGIN SOLUTION
            return x - x.mean(0)
            ### END SOLUTION
        ''',
    ),
    cell("centre(x)"),
    checks(
        "centre_values",
        2,
        '''
        """Centres each column."""
        assert centre(x).tolist() == [[-1, -2], [1, 2]]
        ### BEGIN HIDDEN TESTS
        tall = torch.arange(8675309.0, 8675312.0, dtype=torch.float64)[:, None]
        assert centre(tall).tolist() == [[-1], [0], [1]]
        ### END HIDDEN TESTS
        ''',
    ),
    checks(
        "cell-4f1c",
        0.5,
        """
        ### BEGIN HIDDEN TESTS
        from nose.tools import assert_equal
        assert_equal(centre(tall).shape, (3, 1))
        ### END HIDDEN TESTS
        """,
    ),
    answer(
        "scale",
        """
        class Scale(nn.Module):
            def __init__(self):
                super().__init__()
                ### BEGIN SOLUTION
                self.gain = nn.Parameter(gains.clone())
                ### END SOLUTION

            def forward(self, x):
                ### BEGIN SOLUTION
                return centre(x) * self.gain
                ### END SOLUTION
        """,
    ),
    cell("layer = Scale()\nlayer(x).square().sum().backward()"),
    checks(
        "scale_gradient",
        3,
        "assert isinstance(layer.gain, nn.Parameter)\nassert layer.gain.grad.tolist() == [8, 48]",
    ),
    checks(
        "scale_uses_centre",
        1,
        """
        kept = centre
        del centre
        try:
            Scale()(x)
        except NameError:
            pass
        else:
            raise AssertionError("Scale does not use centre")
        finally:
            centre = kept
        """,
    ),
    answer("total", "total = gains.sum().item()"),
    checks("total_value", 1.5, "assert total == 5"),
    prose("## Why centre?\n\nSay why inputs are centred."),
    prose("It rounds the loss's valleys.", grade=True, solution=True, grade_id="why", points=2),
    prose(
        "Plot the gains.\n\n=== BEGIN MARK SCHEME ===\nAxes are labelled.\n=== END MARK SCHEME ===",
        task=True,
        grade_id="plot",
        points=4,
    ),
]
BESIDE = {"gains.txt": "2\n3\n", "figure.svg": "<svg/>", "unrelated.txt": ""}
