"""Sees the calls, loops and `@` in the student's own code, where no wrapper can."""

import dis
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import CodeType
from typing import Any

from grader.program.statements import nested

_TOOL = 4  # an id that Python reserves for no debugger, profiler or coverage tool
_EVENTS = sys.monitoring.events
_JUMP_BACKWARD = dis.opmap["JUMP_BACKWARD"]
_BINARY_OP = dis.opmap["BINARY_OP"]
_PRODUCTS = {
    next(i.arg for i in dis.get_instructions(compile(s, "", "exec")) if i.opcode == _BINARY_OP)
    for s in ("a @ b", "a @= b")
}


@dataclass(frozen=True)
class Interest:
    """What is worth the cost of an event."""

    all_calls: bool = False
    names: frozenset[str] = frozenset()  # calls, in code that mentions one of these
    loops: bool = False
    products: bool = False


class Watcher:
    def __init__(
        self,
        on_call: Callable[[Any, Any], None],
        on_loop: Callable[[], None],
        on_product: Callable[[], None],
    ) -> None:
        self._codes: list[CodeType] = []
        self._interest = Interest()

        def jumped(code: CodeType, source: int, target: int) -> object:
            # The way back from an exception's handler is another operation.
            if code.co_code[source] != _JUMP_BACKWARD:
                return sys.monitoring.DISABLE
            on_loop()
            return None

        def stepped(code: CodeType, offset: int) -> object:
            if code.co_code[offset] != _BINARY_OP or code.co_code[offset + 1] not in _PRODUCTS:
                return sys.monitoring.DISABLE
            on_product()
            return None

        sys.monitoring.use_tool_id(_TOOL, "grader")
        sys.monitoring.register_callback(_TOOL, _EVENTS.JUMP, jumped)
        sys.monitoring.register_callback(_TOOL, _EVENTS.INSTRUCTION, stepped)
        sys.monitoring.register_callback(
            _TOOL, _EVENTS.CALL, lambda code, offset, called, first: on_call(called, first)
        )

    def add(self, code: CodeType) -> None:
        """Watch the code, and all that is defined within it."""
        for part in nested(code):
            self._codes.append(part)
            self._listen(part)

    def focus(self, interest: Interest) -> None:
        before, self._interest = self._interest, interest
        for code in self._codes if interest != before else ():
            self._listen(code)

    def _listen(self, code: CodeType) -> None:
        interest, events = self._interest, 0
        if interest.all_calls or (interest.names and _mentions(code, interest.names)):
            events |= _EVENTS.CALL
        if interest.loops:
            events |= _EVENTS.JUMP
        if interest.products and any(
            bytes([_BINARY_OP, n or 0]) in code.co_code for n in _PRODUCTS
        ):
            events |= _EVENTS.INSTRUCTION
        if events != sys.monitoring.get_local_events(_TOOL, code):
            sys.monitoring.set_local_events(_TOOL, code, events)


def _mentions(code: CodeType, names: frozenset[str]) -> bool:
    texts = (constant for constant in code.co_consts if type(constant) is str)
    return not (names.isdisjoint(code.co_names) and names.isdisjoint(texts))
