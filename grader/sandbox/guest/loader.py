"""Runs the statements that a submission's answers need, and reports on the others."""

import builtins
import sys
from collections.abc import Callable, Iterable
from operator import attrgetter
from pathlib import PurePosixPath
from types import ModuleType
from typing import Any

from grader.program.parsing import label
from grader.program.slicing import Program
from grader.program.statements import Statement, nested
from grader.sandbox.codec.values import Exceeded
from grader.sandbox.guest import debugging
from grader.sandbox.guest.rules import Rules
from grader.sandbox.loading import Load, Loaded, Running, Trouble
from grader.sandbox.protocol import Hit, Place, Setup, as_text
from grader.submission import Source

_MAX_REPORTED = 200
_NEVER_HELPERS = ("torch", "numpy")
_EXCEEDED = {"input": "it waits for input", "output": "it prints without end"}


class _Ignored:
    """IPython, as far as a magic or a shell command can tell."""

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *args, **kwargs: None


class Loader:
    def __init__(
        self, request: Load, setup: Setup, rules: Rules, announce: Callable[[Running], None]
    ) -> None:
        self._submission = request.submission
        if setup.debug:
            debugging.lend_source(request.submission)
        self._skip = set(request.skip)
        self._rules = rules
        self._announce: Callable[[Running], None] | None = announce
        self._helpers = {_module_name(source): source for source in request.submission.sources[1:]}
        self._modules: dict[str, ModuleType] = {}
        self._wanted: set[str] = set()  # every name and attribute in the code that runs
        self._troubles: list[tuple[Statement, Trouble]] = []
        self._answers: dict[str, Statement] = {}
        self._current: Statement | None = None  # of the main file
        self._builtins = vars(builtins) | {"get_ipython": _Ignored, "display": print}
        self._builtins["__import__"] = self._import
        self.module = self._new_module(_module_name(request.submission.sources[0]))
        rules.files = {label(s, cell) for s in request.submission.sources for cell in s.cells}

    def load(self) -> Loaded:
        exercises = self._rules.exercises
        program = Program(self._submission.sources[0], exercises)
        answers = {name: found for name in exercises if (found := program.answer(name))}
        if not answers.keys() >= set(exercises) and (stars := program.needed(["*"])):
            answers |= self._starred(stars, set(exercises) - answers.keys())
        self._answers = answers
        needs = {name: program.needed([name]) for name in answers}
        chosen = set().union(*needs.values())
        for setting in program.settings():
            chosen |= {setting} | program.needed(setting.mentions)
        hits = self._run(program, chosen, self.module)
        self._announce = None

        def dependants(statement: Statement) -> list[str]:
            return [name for name in needs if statement in needs[name]]

        broken: dict[str, Trouble] = {}
        troubles = []
        for statement, trouble in self._troubles:
            trouble.exercises.extend(dependants(statement))
            own = [name for name in trouble.exercises if answers[name] is statement]
            own = [name for name in own if statement.error or name not in vars(self.module)]
            broken |= dict.fromkeys(own, trouble)
            troubles += [] if own else [trouble]
        unused = [s for s in program.statements if s not in chosen]
        troubles += [Trouble("syntax", s.place, as_text(s.error), []) for s in unused if s.error]
        unused = [s for s in unused if s.calls and not s.defines]
        suspects = {name: program.suspects(needs[name]) for name in needs} if unused else {}
        for statement in unused:
            if affected := [name for name in suspects if statement in suspects[name]]:
                troubles.append(Trouble("left_out", statement.place, "", affected))
        for name in answers.keys() & vars(self.module).keys():
            vars(self.module)[name] = self._rules.own(vars(self.module)[name], answers[name].place)
        return Loaded(
            answers={name: statement.place for name, statement in answers.items()},
            broken=broken,
            hits={
                name: hit
                for statement, hit in hits
                for name in dependants(statement)
                # A statement that calls the answer is a self-test.
                if hit.rule in exercises[name] and name not in statement.mentions
            },
            troubles=troubles[:_MAX_REPORTED],
            unused=[statement.place for statement in unused[:_MAX_REPORTED]],
        )

    def find(self, name: str) -> Any:
        """Return what a suite means by `student.NAME`, which may be dotted."""
        return attrgetter(name)(self.module)

    def place_of(self, error: BaseException) -> Place | None:
        """Return the innermost line of the student's that an exception passed through."""
        return place_of(error, self._rules.files)

    def never_returns(self, name: str) -> bool:
        answer = self._answers.get(name)
        return answer is not None and answer.never_returns

    def _starred(self, stars: set[Statement], names: set[str]) -> dict[str, Statement]:
        """The answers that `from helper import *` brings."""
        found: dict[str, Statement] = {}
        for star in sorted(stars, key=lambda statement: statement.index):
            if source := self._helpers.get(getattr(star.node, "module", "")):
                helper = Program(source, names)
                found |= {name: star for name in names if helper.answer(name)}
        self._wanted |= found.keys()
        return found

    def _run(
        self, program: Program, chosen: Iterable[Statement], module: ModuleType
    ) -> list[tuple[Statement, Hit]]:
        queue = sorted(chosen, key=lambda statement: statement.index)
        for statement in queue if self._helpers else ():
            for code in nested(statement.code) if statement.code else ():
                self._wanted.update(code.co_names)
        namespace = vars(module)
        pinned: dict[str, object] = {}
        hits = []
        while queue:
            failed = []
            for statement in queue:
                if module is self.module:
                    self._current = statement
                    self._rules.enforce(None)
                if trouble := self._execute(statement, namespace):
                    failed.append((statement, trouble))
                else:
                    own = (n for n in statement.binds if program.definitions.get(n) is statement)
                    pinned |= {name: namespace[name] for name in own if name in namespace}
                namespace.update(pinned)
                hits += [(statement, hit) for hit in self._rules.hits.values()]
            # Cells that are out of order find their names on a later pass.
            again = [s for s, trouble in failed if trouble.text.startswith("NameError")]
            queue = again if len(again) < len(queue) else []
            self._troubles += [
                (statement if module is self.module else self._current or statement, trouble)
                for statement, trouble in failed
                if statement not in queue
            ]
        return hits

    def _execute(self, statement: Statement, namespace: dict[str, Any]) -> Trouble | None:
        if statement.code is None:
            return Trouble("syntax", statement.place, as_text(statement.error), [])
        if statement.place in self._skip:
            return Trouble("skipped", statement.place, "", [])
        if self._announce and not statement.inert:
            self._announce(Running(statement.place, statement.imports))
        try:
            exec(statement.code, namespace)
        except Exceeded as error:
            return Trouble("raised", statement.place, _EXCEEDED.get(error.limit, ""), [])
        except BaseException as error:
            text = as_text(f"{type(error).__name__}: {error}")
            return Trouble("raised", statement.place, text, [])
        return None

    def _new_module(self, name: str) -> ModuleType:
        # Libraries look classes up in sys.modules, where no name of theirs may be taken.
        module = self._modules[name] = ModuleType(f"student:{name}")
        vars(module).update(__builtins__=self._builtins, __file__=f"{name}.py", __package__="")
        sys.modules[module.__name__] = module
        return module

    def _is_helper(self, name: str) -> bool:
        if name.partition(".")[0] in _NEVER_HELPERS:
            return False
        return name in self._helpers or any(h.startswith(f"{name}.") for h in self._helpers)

    def _helper(self, name: str) -> ModuleType:
        if name not in self._modules:
            if not self._is_helper(name):
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            parent, _, last = name.rpartition(".")
            module = self._new_module(name)
            if source := self._helpers.get(name):
                module.__package__ = name if source.name.endswith("__init__.py") else parent
                program = Program(source, self._rules.exercises)
                self._run(program, program.needed(self._wanted), module)
            if parent:
                setattr(self._helper(parent), last, module)
        return self._modules[name]

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        """`import` for the student's code alone, so that their files shadow nothing else."""
        if level:
            name = f"{globals['__package__'].rsplit('.', level - 1)[0]}.{name}".strip(".")
        elif not self._is_helper(name.partition(".")[0]):
            return __import__(name, globals, locals, fromlist)
        module = self._helper(name) if name else ModuleType("student:")
        for item in fromlist or ():
            if self._is_helper(inner := f"{name}.{item}".strip(".")):
                setattr(module, item, self._helper(inner))
        return module if fromlist else self._helper(name.partition(".")[0])


def _module_name(source: Source) -> str:
    return ".".join(PurePosixPath(source.name).with_suffix("").parts).removesuffix(".__init__")


def place_of(error: BaseException, files: set[str]) -> Place | None:
    """The innermost line of the student's that an exception passed through."""
    place = None
    traceback = error.__traceback__
    while traceback:
        if (file := traceback.tb_frame.f_code.co_filename) in files:
            place = (file, traceback.tb_lineno or 1)
        traceback = traceback.tb_next
    return place
