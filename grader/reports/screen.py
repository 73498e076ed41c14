"""Lines for a terminal, a pipe or a notebook. They read the same without colour."""

from collections.abc import Iterable

from rich.console import Console
from rich.text import Text

from grader.reports.text import printable
from grader.result import Status

_WIDEST = 100


class Screen:
    """Collects lines, with users' text as text, wrapped under its indent."""

    def __init__(self, *, notebook: bool = False) -> None:
        # A notebook draws a terminal's colours itself, in its own theme.
        self._console = Console(
            force_jupyter=False,
            force_terminal=notebook or None,
            color_system="standard" if notebook else "auto",
            width=88 if notebook else None,
        )
        self.width = max(40, min(self._console.width, _WIDEST))
        self._lines: list[Text] = []

    def take(self) -> str:
        """Return the lines so far, coloured if standard output can show it, and forget them."""
        text, self._lines = Text("\n").join([*self._lines, Text()]), []
        if self._console.legacy_windows:
            return text.plain
        with self._console.capture() as capture:
            self._console.print(text, soft_wrap=True, end="")
        return capture.get()

    def wrap(self, text: Text, indent: int) -> list[Text]:
        return [*text.wrap(self._console, self.width - indent)]

    def say(self, text: str | Text = "", style: str = "", indent: int = 0) -> None:
        self.lines(self.wrap(plain(text, style) if isinstance(text, str) else text, indent), indent)

    def hang(self, text: str, style: str = "", indent: int = 0, by: int = 4) -> None:
        """Add lines of which the overflow goes on below, further in."""
        for line in text.expandtabs(4).split("\n"):
            words = plain(line.lstrip(" "), style)
            start = min(indent + len(line) - len(line.lstrip(" ")), self.width // 2)
            fits = start + words.cell_len <= self.width
            first, *rest = [words] if fits else self.wrap(words, start + by)
            self.lines([first], start)
            self.lines(rest, start + by)

    def lines(self, lines: Iterable[Text], indent: int = 0) -> None:
        """Add lines unwrapped, so that a path or a command can be copied."""
        for line in lines:
            self._lines.append(Text.assemble(" " * indent, line))
            self._lines[-1].rstrip()

    def mark(self, status: Status) -> Text:
        marks = "+-x" if self._console.options.ascii_only else "✓·✗"
        at = {"passed": 0, "not_attempted": 1}.get(status, 2)
        return Text(marks[at], ("bold green", "dim", "bold red")[at])


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text).expandtabs(4), style)
