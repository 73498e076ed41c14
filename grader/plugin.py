"""The pytest entry point. It imports nothing more until it meets a course's suite."""

from pathlib import Path

import pytest

_SUITES = {("assignments", "test_public.py"), ("solutions", "test_hidden.py")}


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("grader").addoption(
        "--submission",
        metavar="FILE",
        help="the module or notebook to test; by default, the module beside the suite",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makemodule(
    module_path: Path, parent: pytest.Collector
) -> pytest.Module | None:
    folder = module_path.parent
    if (folder.parent.name, module_path.name) not in _SUITES:
        return None
    if not (folder.parents[1] / "assignments" / folder.name / "assignment.toml").is_file():
        return None
    # Not a lazy import, which pytest's search of this module for hooks would set off.
    from grader.engine.standalone import Standalone

    plugins = parent.config.pluginmanager
    standalone = plugins.get_plugin("grader-suites")
    if not isinstance(standalone, Standalone):
        plugins.register(standalone := Standalone(parent.config), "grader-suites")
    return standalone.collect(module_path, parent)
