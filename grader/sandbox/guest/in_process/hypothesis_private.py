"""Makes hypothesis repeatable and quick. Every use of its internals is here."""

import functools
import sys
from pathlib import Path
from typing import Any

from hypothesis import HealthCheck, Phase, given, settings, strategies
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.internal.conjecture import providers

# Shrinking can take minutes, which would turn a failed case into a hang that costs its exercise.
_PHASES = (Phase.explicit, Phase.generate, Phase.target)
_FORCED: dict[str, Any] = {
    "derandomize": True,
    "database": None,
    "deadline": None,
    "report_multiple_bugs": False,
    "print_blob": False,
    "suppress_health_check": list(HealthCheck),
}


def prepare() -> None:
    """Override some settings for good, whatever profile or decorator a suite brings."""
    original = settings.__init__

    @functools.wraps(original)
    def init(self: settings, parent: settings | None = None, **options: Any) -> None:
        options |= _FORCED
        original(self, parent, **options)
        options["phases"] = [phase for phase in self.phases if phase in _PHASES]
        original(self, parent, **options)

    settings.__init__ = init  # type: ignore[method-assign]
    for name in ("ci", "default"):
        settings.register_profile(name, settings.get_profile(name))
        settings.load_profile(name)
    # Its pytest plugin would load a code formatter at each failure, to suggest a patch.
    sys.modules["hypothesis.extra._patching"] = None  # type: ignore[assignment]
    _draw_constants_from(None)
    settings(max_examples=20)(given(strategies.lists(strategies.floats()))(lambda values: None))()


def move_in(work: Path, storage: Path) -> None:
    set_hypothesis_home_dir(storage)
    _draw_constants_from(work)


_is_local = providers.is_local_module_file  # type: ignore[attr-defined]


def _draw_constants_from(folder: Path | None) -> None:
    """Hypothesis tries the constants of local modules. The grader's own must not be among them."""

    def is_local(path: str) -> bool:
        return bool(folder and path.startswith(str(folder)) and _is_local(path))

    providers.is_local_module_file = is_local  # type: ignore[attr-defined,assignment]
