"""An assignment as a notebook, built from its handout and its stub."""

import ast
import re
from collections.abc import Collection, Iterator

import nbformat
from markdown_it import MarkdownIt
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from grader.course import Assignment, written
from grader.errors import Refused
from grader.student.commands import Calls
from grader.student.work import notebook_file, shown
from grader.submission import decode_module

type Piece = tuple[str, str]  # "markdown" or "code", and the text

_HOW = (
    "**In this notebook, write your answers in the cells, and not in `{module}`.** Run the next "
    "cell first. Then fill in each exercise, run its cell, and run the `grader.check` below it."
)
_LAST = (
    "## Before you hand in\n\nA check here reads the cells that you have run, but your grade comes "
    "from the saved notebook. So restart the kernel, run all cells, read this last check, and save."
)
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def write_notebook(assignment: Assignment) -> bool:
    """Write the notebook unless there is one. Return whether it was written."""
    path = notebook_file(assignment)
    if path.exists():
        return False
    text = build_notebook(assignment)
    with path.open("xb") as file:
        file.write(text.encode())
    return True


def suits_a_notebook(assignment: Assignment) -> bool:
    """Return whether the exercises are all in one module, outside any package."""
    return len(assignment.modules) == 1 and "/" not in assignment.module


def build_notebook(assignment: Assignment) -> str:
    """Return the text of the .ipynb file. The same sources give the same text."""
    if not suits_a_notebook(assignment):
        raise Refused(
            f"{assignment.id} has no notebook, since its files import one another. Write your "
            f"answers in {', '.join(assignment.modules)}."
        )
    cells = [
        new_code_cell(text, id=f"c{n}") if kind == "code" else new_markdown_cell(text, id=f"c{n}")
        for n, (kind, text) in enumerate(_cells(assignment), 1)
    ]
    metadata = {"kernelspec": _KERNEL, "language_info": {"name": "python"}}
    return str(nbformat.writes(new_notebook(cells=cells, metadata=metadata))) + "\n"


def _cells(assignment: Assignment) -> Iterator[Piece]:
    before, stubs, after = _split_stub(assignment)
    sections = _sections(assignment)
    calls = Calls(assignment.id)
    homes = {name: _home(name, [heading for heading, _ in sections]) for name in stubs}
    opening = [("markdown", _HOW.format(module=assignment.module))]
    opening += [("code", f"{before}\n\nimport grader".lstrip())]
    for number, (_, pieces) in enumerate([*sections, ("", [])]):
        if not number:  # after the first words, and before the first code
            at = next((n for n, (kind, _) in enumerate(pieces) if kind == "code"), len(pieces))
            pieces = [*pieces[:at], *opening, *pieces[at:]]
        yield from pieces
        for name in (name for name, home in homes.items() if home == number):
            if number == len(sections):
                yield "markdown", f"## Exercise: `{name}`"
            parts = [e for e in assignment.exercises if _owner(e) == name]
            yield from [("code", stubs[name]), ("code", calls.check(*parts))]
    if after:
        yield "code", after
    yield from (("markdown", written.blank(assignment, name)) for name in assignment.questions)
    yield from [("markdown", _LAST), ("code", calls.check())]


def _owner(exercise: str) -> str:
    """Return the top-level name that holds an exercise: a method shares its class's cell."""
    return exercise.partition(".")[0]


def _home(exercise: str, headings: list[str]) -> int:
    """Return the section that the stub ends, or one past the last."""
    named = [n for n, text in enumerate(headings) if re.search(rf"`(class )?{exercise}[`(.]", text)]
    return min(named, key=lambda n: "exercise" not in headings[n].lower(), default=len(headings))


def _sections(assignment: Assignment) -> list[tuple[str, list[Piece]]]:
    """Return each heading, with the cells from it to the next."""
    handout = assignment.folder / "README.md"
    try:
        text = handout.read_text("utf-8-sig") if handout.is_file() else ""
    except UnicodeDecodeError:
        raise Refused(f"{shown(handout)} is not UTF-8. Save it as UTF-8.") from None
    text = text.strip() or f"# {assignment.title}"
    lines, tokens = text.split("\n"), MarkdownIt().parse(text)
    sections: list[tuple[str, list[Piece]]] = [("", [])]
    done = 0

    def prose(end: int) -> None:
        if words := "\n".join(lines[done:end]).strip("\n"):
            sections[-1][1].append(("markdown", words))

    for token in tokens:
        start, end = token.map or (0, 0)
        if token.level:  # a block inside a list or a quotation stays there
            continue
        if token.type == "heading_open":
            prose(start)
            sections.append((lines[start], []))
            done = start
        elif token.type == "fence" and token.info.split()[:1] == ["python"]:
            prose(start)
            sections[-1][1].append(("code", token.content.rstrip()))
            done = end
    prose(len(lines))
    return [section for section in sections if section[1]]


def _split_stub(assignment: Assignment) -> tuple[str, dict[str, str], str]:
    """Return what the exercises need, each exercise, and what needs the exercises."""
    text = decode_module(assignment.module, assignment.stub.read_bytes()).cells[0].text
    try:
        nodes = ast.parse(text).body
    except SyntaxError as error:
        raise Refused(
            f"{shown(assignment.stub)}:{error.lineno}: SyntaxError: {error.msg}. "
            "The notebook is built from this file, so mend it first."
        ) from None
    lines = text.split("\n")
    # An exercise that is only a label, or that the student is to define, has no stub.
    defined = {_defined(node) for node in nodes}
    stubs = {name: "" for name in map(_owner, assignment.exercises) if name in defined}
    before = after = ""
    start = 0
    for node in nodes:
        source = "".join(line + "\n" for line in lines[start : node.end_lineno])  # with comments
        start = node.end_lineno or start
        if (name := _defined(node)) in stubs:
            stubs[name] += source
        elif _uses(node, stubs):
            after += source
        else:
            before += source
    return before.strip(), {name: stub.strip() for name, stub in stubs.items()}, after.strip()


def _defined(node: ast.stmt) -> str:
    match node:
        case (
            ast.FunctionDef(name=name)
            | ast.ClassDef(name=name)
            | ast.Assign(targets=[ast.Name(id=name)])
            | ast.AnnAssign(target=ast.Name(id=name))
        ):
            return name
    return ""


def _uses(node: ast.stmt, names: Collection[str]) -> bool:
    """Return whether it uses them at once. A function looks names up only when it is called."""
    found = (part.id for part in ast.walk(node) if isinstance(part, ast.Name))
    return not isinstance(node, ast.FunctionDef) and any(name in names for name in found)
