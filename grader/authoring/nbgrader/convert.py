"""`grader new --from`: the files of an assignment, from the cells of a source notebook.

Each test cell becomes an `in_process` exercise with the cell's points, which keeps nbgrader's
scores. Each cell that is marked by hand becomes a question.
"""

import ast
import keyword
import re
import sys
from collections.abc import Collection, Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

import tomlkit
from msgspec import Struct

from grader.authoring import scaffold
from grader.authoring.nbgrader.cells import Cell, read_cells
from grader.authoring.nbgrader.statements import Flow, Statement, statements_of
from grader.authoring.nbgrader.stubs import joined, parses, stub
from grader.authoring.nbgrader.tests import CellTest, rebound
from grader.course import Assignment, Course, written
from grader.course.files import tree
from grader.errors import Refused
from grader.result import rounded

_AT_HAND = {*sys.stdlib_module_names, "torch", "numpy", "pytest"}
_OTHER_MARKER = re.compile(r"(?m)^\s*#{3,} *[A-Z][A-Z ]{7,}$")


class Converted(Struct, frozen=True):
    assignment: Assignment
    notes: tuple[str, ...]  # what was not carried over


def convert(course: Course, id: str, notebook: Path) -> Converted:
    """Add the assignment `id` to the course."""
    conversion = _Conversion(notebook)
    scaffold.add(course, id, conversion.files)
    notes = (f"Cell {number}: {text}" for number, text in sorted(set(conversion.notes)))
    return Converted(course.assignment(id), tuple(notes))


class _Conversion:
    def __init__(self, notebook: Path) -> None:
        self._notebook = notebook
        self._cells = read_cells(notebook)
        self._module = _module_name(notebook)
        self.notes: list[tuple[int, str]] = []  # by the cell's number
        self.files: dict[str, bytes] = {}
        self.exercises: dict[str, dict[str, Any]] = {}
        self.questions: dict[str, dict[str, Any]] = {}
        self._question_of: dict[Cell, str] = {}
        self._obstacles: dict[int, str] = {}  # of the test cells that became questions

        self._flow = Flow(s for cell in self._cells if cell.code for s in self._read(cell))
        self._in_module = self._module_statements()
        self._tested: list[Statement] = []  # all that runs in a test
        self._wanted: set[str] = set()  # the names that the stub must show
        for cell in self._cells:
            if cell.role in ("question", "task"):
                self._add_question(cell)
        for cell in self._cells:
            if cell.role == "test":
                self._add_test(cell)
        if not self.exercises:
            reasons = "".join(f"\n  Cell {n}: {text}" for n, text in self._obstacles.items())
            raise Refused(f"No test cell of {notebook} could be carried over.{reasons}")
        self._in_module = self._with_helpers()
        self._add_modules()
        self._add("assignments", "README.md", "\n\n".join(filter(None, self._handout())) + "\n")
        self._add_settings()

    def _add(self, side: str, name: str, content: str | bytes) -> None:
        data = content.encode() if isinstance(content, str) else content
        self.files.setdefault(f"{side}/{{}}/{name}", data)

    def _note(self, cell: Cell, text: str) -> None:
        self.notes.append((cell.number, text))

    def _read(self, cell: Cell) -> Iterator[Statement]:
        if cell.source.strip() and not any(line.text.strip() for line in cell.lines):
            self._note(cell, f"left out, since it is not Python ({cell.source.split()[0]}).")
        try:
            found = statements_of(cell)
        except SyntaxError as error:
            self._note(cell, f"left out, for a syntax error in line {error.lineno}: {error.msg}.")
            return
        for statement in found:
            if "get_ipython" in statement.reads:
                self._note(cell, "its magics and shell commands were left out.")
            elif statement.region != "MARK SCHEME":
                yield statement

    def _module_statements(self) -> list[Statement]:
        """Return the answers, the helpers, and what they need. The rest is for the handout."""
        flow = Flow(s for s in self._flow.statements if s.region != "HIDDEN TESTS")
        tests = [s for s in self._flow.statements if s.cell.role == "test"]
        used = self._flow.needs(tests, changes=lambda s: s.cell.role != "test")
        roots = [s for s in used if s.solved] + [
            s
            for s in flow.statements
            if s.cell.role in ("given", "answer") and not s.is_import
            if s.solved or (s.is_definition and s.cell.role == "answer")
        ]
        found = set(flow.needs(roots, changes=lambda s: s.cell.role != "test"))
        # A given cell may train a student's model before a test looks at it.
        while more := [s for s in used if s not in found and _changes_any(s, found, flow)]:
            found.update(flow.needs(more))
        usual = (s for s in flow.statements if s.is_import and s.cell.role != "test")
        found.update(s for s in usual if _packages(s) <= _AT_HAND or not s.binds)
        return [s for s in flow.statements if s in found and _packages(s) != {"nose"}]

    def _with_helpers(self) -> list[Statement]:
        """Add the given functions that stand alone, which any answer may call."""
        found = set(self._in_module)
        for statement in self._flow.statements:
            if statement.is_definition and statement.cell.role == "given":
                needs = self._flow.needs([statement])
                if all(s in found or (s.is_definition and s.region is None) for s in needs):
                    found.update(needs)
        return [statement for statement in self._flow.statements if statement in found]

    def _add_test(self, cell: Cell) -> None:
        public, whole = (
            CellTest(cell, self._flow, self._module, self._in_module, hidden)
            for hidden in (False, True)
        )
        if obstacle := self._obstacle(cell, whole):
            self._note(cell, f"{obstacle} Its points are now a question, to be marked by hand.")
            self._obstacles[cell.number] = obstacle
            self._add_question(cell)
            return
        if not parses(cell.text(None)):
            raise Refused(
                f"{self._notebook}, cell {cell.number}: without its hidden tests it is not Python. "
                "Put `pass` in the block that they leave empty, or hide all of that block."
            )
        if marker := _OTHER_MARKER.search(cell.text(None)):
            self._note(cell, f"{marker[0].strip()!r} hides nothing here, so all of it is public.")
        name = self._exercise_name(cell, whole.answers)
        file = f"tests/test_{name}.py"
        self.exercises[name] = {"points": self._points(cell), "in_process": file}
        if not public.is_empty:
            self._add("assignments", file, public.source(name))
        if whole.statements != public.statements or cell.text("HIDDEN TESTS"):
            self._add("solutions", file, whole.source(name))
        self._tested += whole.statements
        self._wanted.update(whole.answers)

    def _obstacle(self, cell: Cell, test: CellTest) -> str:
        """Return why a test cell would not give the points that it gave under nbgrader."""
        own = [s for s in test.statements if s.cell is cell]
        if re.search(r"(?m)^\s*#+ *(HASHED )?AUTOTEST", cell.source):
            return "AUTOTEST lines are not expanded."
        if test.is_empty:
            return "it holds no test that can run."
        if isinstance(last := own[-1].node, ast.Expr) and isinstance(last.value, ast.Name):
            return "it ends in a value, which nbgrader takes for partial credit."
        for name, source in test.answers.items():
            if other := rebound(source, self._flow, [name]):
                return (
                    f"it tests {name}, which cell {other.cell.number} binds again, and tests see "
                    "only the last value. Rename one of the two, and convert again."
                )
        return ""

    def _exercise_name(self, cell: Cell, answers: dict[str, Statement]) -> str:
        """Name it after the latest answer that it tests, or else as nbgrader did."""
        solved = sorted((s.place, name) for name, s in answers.items() if s.solved)
        names = [name for _, name in solved[-1:]]
        names += [] if cell.id.startswith("cell-") else [re.sub(r"\W", "_", cell.id)]
        return self._free([name for name in names if name] or ["tests"])

    def _free(self, names: list[str]) -> str:
        taken = {name.casefold() for name in (*self.exercises, *self.questions)}
        numbered = (f"{names[0]}_{n}" for n in range(2, len(taken) + 3))
        return next(name for name in (*names, *numbered) if name.casefold() not in taken)

    def _points(self, cell: Cell) -> int | float:
        if not cell.points:
            self._note(cell, "it has no points. Give it some in assignment.toml, if it should.")
        if (points := rounded(cell.points)) != cell.points:
            self._note(cell, f"its {cell.points} points were rounded to {points}.")
        return float(points) if points % 1 else int(points)

    def _add_question(self, cell: Cell) -> None:
        # Students' notebooks name the cell by its grade_id, so the question keeps that.
        name = self._free(["-".join(re.findall(r"\w+", cell.id)) or f"cell-{cell.number}"])
        prompt = "Nothing to write here: the staff mark your code."
        if cell.role != "test":
            earlier = self._cells[: self._cells.index(cell) + 1]
            asking = (c for c in earlier[::-1] if not c.code and c.role in ("given", "task"))
            prompt = next(filter(None, map(_prompt, asking)), "See the handout.")
        points = self._points(cell)
        self._question_of[cell] = name
        self.questions[name] = {"points": points, "prompt": prompt}
        if scheme := cell.text("MARK SCHEME").strip():
            self.questions[name]["rubric"] = [{"points": points, "text": scheme}]

    def _add_modules(self) -> None:
        given = [s for s in self._flow.statements if not s.solved and s.region is None]
        self._wanted.update(name for statement in given for name in statement.reads)
        file = f"{self._module}.py"
        self._add("assignments", file, stub(self._in_module, self._wanted))
        self._add("solutions", file, joined((s, s.text(None, "SOLUTION")) for s in self._in_module))
        models = [
            f"## {name}\n\n{_fenced(cell.text(None, 'SOLUTION')) if cell.code else answer}\n"
            for cell, name in self._question_of.items()
            if (answer := cell.text("SOLUTION"))
        ]
        if models:
            self._add("solutions", written.FILE, "\n".join(models))

    def _handout(self) -> Iterator[str]:
        for cell in self._cells:
            own = [s for s in self._flow.statements if s.cell is cell]
            if not cell.code:
                yield self._with_images(cell)
            elif cell.role != "test":
                answers = {n for s in own if s.solved and s in self._in_module for n in s.binds}
                if names := ", ".join(f"`{name}`" for name in sorted(answers & self._wanted)):
                    yield f"### Exercise: {names}\n\nComplete this in `{self._module}.py`."
                rest = (s for s in own if s not in self._in_module and s.region != "HIDDEN TESTS")
                yield _fenced(stub((s for s in rest if _packages(s) != {"nose"}), ()))
            if cell.role != "test" and (name := self._question_of.get(cell)):
                yield f"Answer the question `{name}` in the notebook or in `{written.FILE}`."

    def _with_images(self, cell: Cell) -> str:
        text = cell.text(None)
        for number, (name, data) in enumerate(cell.attachments.items(), 1):
            if (link := f"attachment:{name}") in text:
                file = f"images/{cell.number}-{number}-{re.sub(r'[^\w.]', '_', name)}"
                self._add("assignments", file, data)
                text = text.replace(link, file)
        return text

    def _add_settings(self) -> None:
        prose = "\n".join(cell.text(None) for cell in self._cells if not cell.code)
        title = re.search(r"(?m)^# +(.+)", prose)
        public = _mentioned(self._flow.statements, (None, "SOLUTION"))
        hidden = _mentioned(self._flow.statements, ("HIDDEN TESTS",)) - public
        self._copy(
            "assignments", set(re.findall(r"""(?:\]\(|src=["'])(?:\./)?([^/)"']+)""", prose))
        )
        data, test_data = self._copy("assignments", public), self._copy("solutions", hidden)
        local = {Path(name).stem for name in (*data, *test_data)}
        settings = {
            "title": title[1].strip() if title else self._notebook.stem,
            "module": f"{self._module}.py",
            "data": [name for name in data if not name.endswith(".py")],
            "test_data": test_data,
            "requires": sorted(set(self._requirements(local))),
            "exercises": self.exercises,
            "questions": self.questions,
        }
        used = {key: value for key, value in settings.items() if value}
        self._add("assignments", "assignment.toml", tomlkit.dumps(used))

    def _copy(self, side: str, names: Collection[str]) -> list[str]:
        """Copy the files and folders of those names that lie beside the notebook."""
        copied = []
        for path in sorted(self._notebook.parent.iterdir()):
            if path.name in names and path.suffix != ".ipynb" and path.name[0] != ".":
                inside = tree(path).values() if path.is_dir() else [path]
                for file in inside:
                    self._add(side, file.relative_to(path.parent).as_posix(), file.read_bytes())
                copied += [path.name] * bool(inside)
        return copied

    def _requirements(self, local: set[str]) -> Iterator[str]:
        known = None
        for statement in (*self._in_module, *self._tested):
            for package in _packages(statement) - _AT_HAND - local - {"nose"}:
                known = known or metadata.packages_distributions()
                yield from known.get(package, ())[:1]
                if package not in known:
                    advice = "Add its package to `requires`, or its file to the assignment."
                    self._note(statement.cell, f"{package} is not installed here. {advice}")


def _module_name(notebook: Path) -> str:
    name = re.sub(r"\W+", "_", notebook.stem).strip("_")
    beside = {path.stem for path in notebook.parent.iterdir() if path.suffix != ".ipynb"}
    taken = name in {*_AT_HAND, *beside, *keyword.kwlist} or re.search(r"^tests?(_|$)|_test$", name)
    return name if name.isidentifier() and not taken else f"notebook_{name}_answers"


def _changes_any(statement: Statement, module: set[Statement], flow: Flow) -> bool:
    """Return whether a given statement may change a variable of the module."""
    sources = (flow.source_of(name, statement) for name in statement.may_change)
    variables = (s for s in sources if s in module and not (s.is_import or s.is_definition))
    return statement.cell.role != "test" and statement.region is None and any(variables)


def _packages(statement: Statement) -> set[str]:
    """Return the top-level packages that a statement imports."""
    nodes = list(ast.walk(statement.node))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
    return {name.partition(".")[0] for name in names}


def _mentioned(statements: list[Statement], regions: Collection[str | None]) -> set[str]:
    """Return the names of the files and folders that the code of those regions may use."""
    names: set[str] = set()
    for statement in (s for s in statements if s.region in regions):
        names |= {name + suffix for name in _packages(statement) for suffix in ("", ".py")}
        for node in ast.walk(statement.node):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                names.add(node.value.removeprefix("./").partition("/")[0])
    return names


def _prompt(cell: Cell) -> str:
    """Return a cell's prose. A heading in it would end the answer that follows."""
    text = re.sub(r"(?m)^#+ +(.*?)\s*$", r"**\1**\n", cell.text(None))
    return re.sub(r"\n{3,}", "\n\n", re.sub(r"(?m)^-{3,}\s*$", "", text)).strip()


def _fenced(code: str) -> str:
    return f"```python\n{code.strip()}\n```" if code.strip() else ""
