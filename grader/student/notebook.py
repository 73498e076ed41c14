"""An assignment as a notebook, built from its handout and its stub."""

import ast
import json
import re
from collections.abc import Collection, Iterator

import nbformat
from markdown_it import MarkdownIt
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from grader.course import Assignment
from grader.errors import Refused
from grader.reports.text import printable
from grader.student.work import answered, notebook_file, shown
from grader.submission import decode_module

Piece = tuple[str, str]  # "markdown" or "code", and the text

_HOW = (
    "**In this notebook, write your answers in the cells, and not in `{module}`.** Run the next "
    "cell first. Then fill in each exercise, run its cell, and run the `grader.check` below it."
)
_LAST = (
    "## Before you hand in\n\nA check here reads the cells that you have run, but your grade comes "
    "from the saved notebook. So restart the kernel, run all cells, read this last check, and save."
)
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def write_notebook(assignment: Assignment) -> None:
    path = notebook_file(assignment)
    if path.exists():
        print(printable(f"{shown(path)} is already there, and was left as it is."))
        print("For a fresh one, rename it and run this again.")
        return
    text = build_notebook(assignment)
    with path.open("xb") as file:
        file.write(text.encode())
    print(printable(f"Wrote {shown(path)}. Open it in Jupyter, VS Code or Colab."))
    if answered(assignment, assignment.stub):
        print(
            f"It holds the answers that you began in {assignment.module}.\n"
            "Move that file out of the folder, so that it is clear which of the two counts."
        )


def build_notebook(assignment: Assignment) -> str:
    """The text of the .ipynb file. The same sources give the same text."""
    cells = [
        new_code_cell(text, id=f"c{n}") if kind == "code" else new_markdown_cell(text, id=f"c{n}")
        for n, (kind, text) in enumerate(_cells(assignment), 1)
    ]
    metadata = {"kernelspec": _KERNEL, "language_info": {"name": "python"}}
    return str(nbformat.writes(new_notebook(cells=cells, metadata=metadata))) + "\n"


def _cells(assignment: Assignment) -> Iterator[Piece]:
    before, stubs, after = _split_stub(assignment)
    sections = _sections(assignment)

    def check(*exercise: str) -> Piece:
        words = (json.dumps(word, ensure_ascii=False) for word in (assignment.id, *exercise))
        return "code", f"grader.check({', '.join(words)})"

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
            yield from [("code", stubs[name]), check(name)]
    yield from [("code", after)] if after else []
    yield from [("markdown", _LAST), check()]


def _home(exercise: str, headings: list[str]) -> int:
    """The section that the stub ends, or one past the last."""
    named = [n for n, text in enumerate(headings) if re.search(rf"`{exercise}[`(]", text)]
    return min(named, key=lambda n: "exercise" not in headings[n].lower(), default=len(headings))


def _sections(assignment: Assignment) -> list[tuple[str, list[Piece]]]:
    """Each heading, with the cells from it to the next."""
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
    """What the exercises need, each exercise, and what needs the exercises."""
    text = decode_module(assignment.module, assignment.stub.read_bytes()).cells[0].text
    try:
        nodes = ast.parse(text).body
    except SyntaxError as error:
        raise Refused(
            f"{shown(assignment.stub)}:{error.lineno}: SyntaxError: {error.msg}. "
            "The notebook is built from this file, so mend it first."
        ) from None
    lines = text.split("\n")
    stubs = dict.fromkeys(assignment.exercises, "")
    before = after = ""
    start = 0
    for node in nodes:
        source = "".join(line + "\n" for line in lines[start : node.end_lineno])  # with comments
        start = node.end_lineno or start
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name in stubs:
            stubs[node.name] += source
        elif _uses(node, stubs):
            after += source
        else:
            before += source
    return before.strip(), {name: stub.strip() for name, stub in stubs.items()}, after.strip()


def _uses(node: ast.stmt, names: Collection[str]) -> bool:
    """At once: a function looks its names up only when it is called."""
    found = (part.id for part in ast.walk(node) if isinstance(part, ast.Name))
    return not isinstance(node, ast.FunctionDef) and any(name in names for name in found)
