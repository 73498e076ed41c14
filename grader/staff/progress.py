"""How a long command tells its caller that it is waiting, or how far it has come."""

from collections.abc import Callable, Iterable
from typing import Protocol

type Waiting = Callable[[], object]  # called when another run holds the gradebook


class Progress(Protocol):
    """Passes items on, and may show how many of the total have come."""

    def __call__[T](self, items: Iterable[T], total: int, label: str, /) -> Iterable[T]: ...


def wait_silently() -> None:
    pass


def no_progress[T](items: Iterable[T], total: int, label: str) -> Iterable[T]:
    return items
