"""Words for the ways in which a sandbox stops short of a result."""

import signal

from grader.course import Limits
from grader.result import Failure, Status
from grader.sandbox.host.process import Died
from grader.sandbox.loading import Trouble
from grader.sandbox.protocol import Limit

CHANGED_INPUT = (
    "Your function changed an input. `+=`, `x[i] = ...` and methods that end in _ write into the "
    "caller's data: work on a copy."
)


def _limit(cause: str, detail: str = "") -> Failure:
    return Failure(cause, detail, kind="limit")


def stopped(limit: Limit, limits: Limits) -> tuple[Status, Failure]:
    if limit == "memory":
        return "crashed", _limit(
            "It ran out of memory.",
            f"The limit is {limits.memory_mb} MB. Look for a list that grows without end, or for "
            "shapes that broadcast to something huge.",
        )
    causes = {
        "output": ("It printed output without end.", "Look for a loop that never stops."),
        "input": ("It waits for input().", "Nobody can type here: use the function's arguments."),
        "exit": ("It called exit().", "Leave a function with `return`."),
        "quit": ("You quit the debugger here.", "The other tests ran without stopping."),
        "items": ("The result never ends.", f"It was cut off after {limits.items:,} items."),
        "size": ("The result is too large.", f"The limit is {limits.result_mb} MB."),
    }
    return "failed", _limit(*causes[limit])


def died(death: Died, seconds: float, limits: Limits) -> tuple[Status, Failure]:
    match death.kind:
        case "time":
            advice = f"The limit is {seconds:g} s of CPU time. Look for a loop that never ends."
            return "timeout", _limit("It ran out of time.", advice)
        case "asleep":
            advice = (
                f"It did nothing for {seconds:g} s. Look for a sleep, or a wait that never ends."
            )
            return "timeout", _limit("It ran out of time while waiting.", advice)
        case "memory":
            return stopped("memory", limits)
        case "scratch":
            limit = f"The limit is {limits.scratch_mb} MB."
            return "crashed", _limit("It wrote too much to disk.", limit)
        case "threads":
            return "crashed", _limit("It started too many threads.")
        case "ended" if death.code is not None and death.code >= 0:
            code = f"The exit status was {death.code}."
            return "crashed", _limit("It ended the process without returning.", code)
        case "ended" if death.code is not None:
            name = signal.strsignal(-death.code) or "unknown"
            return "crashed", _limit("It crashed the process.", f"Signal {-death.code}: {name}.")
    return "crashed", _limit("It interfered with the connection to the grader.")


def unloaded(trouble: Trouble, death: Died | None, limits: Limits) -> Failure:
    """Return why a top-level statement did not do its work."""
    if trouble.kind == "syntax":
        return Failure(
            "The code has a syntax error.", f"SyntaxError: {trouble.text}", kind="syntax"
        )
    detail = died(death, limits.seconds, limits)[1].cause if death else trouble.text
    return Failure("This top-level statement failed.", detail, kind="unloaded")
