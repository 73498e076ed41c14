"""Follows docs/authoring.md from top to bottom."""

import inspect
import re
import tomllib

import msgspec
from markdown_it import MarkdownIt
from support import REPO, grader

from grader.course import Exercise, Limits
from grader.course.assignment import CanvasAssignment, Feedback, Question, Settings
from grader.testing.compare import Compare

GUIDE = (REPO / "docs/authoring.md").read_text("utf-8")


def test_every_example_works_as_shown(tmp_path):
    folder, files, verified = tmp_path, {}, 0
    for block in (token for token in MarkdownIt().parse(GUIDE) if token.type == "fence"):
        if block.info != "console":  # a file's first block replaces it, and later ones add to it
            name = re.match(r"# (\S+)\n", block.content)[1]
            files[name] = f"{files.get(name, '')}{block.content}\n\n"
            (folder / name).write_text(files[name], "utf-8")
            continue
        for line, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block.content, re.MULTILINE):
            program, *arguments = line.split()
            if program == "cd":
                folder /= arguments[0]
                continue
            run = grader(*arguments, cwd=folder, env={"CUDA_VISIBLE_DEVICES": ""})
            assert (program, run.returncode) == ("grader", 0), run.stdout + run.stderr
            assert run.stdout.startswith(shown)
            verified += arguments[0] == "verify"
    assert verified == 2


def test_the_reference_has_every_key_and_its_default():
    rows = re.findall(r"^\| `(\S+)` \| (.+?) \|", GUIDE.partition("## `assignment.toml`")[2], re.M)
    tables = {
        "": Settings,
        "exercises.NAME.": Exercise,
        "questions.NAME.": Question,
        "feedback.": Feedback,
        "limits.": Limits,
        "canvas.": CanvasAssignment,
    }
    fields = {
        prefix + field.name: field
        for prefix, table in tables.items()
        for field in msgspec.structs.fields(table)
        if not any(other.startswith(f"{prefix}{field.name}.") for other in tables)
    }
    assert {key for key, _ in rows} == fields.keys()
    for key, shown in rows:
        field = fields[key]
        if shown.startswith("`"):
            value = tomllib.loads(f"value = {shown.strip('`')}")["value"]
            assert msgspec.convert(value, field.type) == field.default
        else:
            assert shown == ("required" if field.required else "none")
            assert field.required or field.default is None or key == "late"


def test_the_guide_has_every_option_of_compare():
    parameters = inspect.signature(Compare.__call__).parameters.values()
    options = {p.name for p in parameters if p.kind is p.KEYWORD_ONLY}
    table = GUIDE.partition("### Options")[2].partition("## What else")[0]
    assert set(re.findall(r"(?:^\| |, )`(\w+)=", table, re.M)) == options
