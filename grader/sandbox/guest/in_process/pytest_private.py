"""Does part of pytest's start before the fork. The sandbox's only use of pytest's internals."""

import functools
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import _pytest.config
import pytest
from _pytest.fixtures import FixtureFunctionDefinition, FixtureManager


def prepare_next_session(arguments: list[str]) -> None:
    """Register pytest's own plugins now. Each fork can then call `pytest.main` once."""
    config = _pytest.config.get_config(arguments)

    def get_config(args: Sequence[str], plugins: Any, prog: str | None) -> pytest.Config:
        config.invocation_params = config.InvocationParams(
            args=args, plugins=plugins, dir=Path.cwd()
        )
        return config

    # Searching these for fixtures takes a quarter of a short session.
    without_fixtures = {
        id(plugin)
        for plugin in config.pluginmanager.get_plugins()
        if isinstance(plugin, ModuleType)
        if not any(isinstance(value, FixtureFunctionDefinition) for value in vars(plugin).values())
    }
    search = FixtureManager.pytest_plugin_registered

    @functools.wraps(search)
    def search_others(self: FixtureManager, plugin: Any, plugin_name: str) -> None:
        if id(plugin) not in without_fixtures:
            search(self, plugin, plugin_name)

    _pytest.config.get_config = get_config  # type: ignore[assignment]
    FixtureManager.pytest_plugin_registered = search_others  # type: ignore[method-assign]
