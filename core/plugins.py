"""Finds the parts that plug-ins add. docs/plugins.md says how to write one."""

import difflib
import importlib
import importlib.util
import inspect
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import pluggy

from onemaster.core.errors import SetupError
from onemaster.core.validation import choose_for

T = TypeVar("T")

_PROJECT = "onemaster"
_SORTS: tuple[str, ...] = ("requirements", "checks", "suites", "faults")
_SORTS += ("brokers", "topologies", "clients", "databases", "runtimes")


class _Manager(pluggy.PluginManager):
    """A hook is known by its name, as pytest's are: a forgotten decorator would silently drop a check."""

    def parse_hookimpl_opts(self, plugin: object, name: str) -> Any:
        if not (name.startswith(f"{_PROJECT}_") and inspect.isfunction(getattr(plugin, name))):
            return None
        hooks = [f"{_PROJECT}_{sort}" for sort in _SORTS]
        if name not in hooks and (near := difflib.get_close_matches(name, hooks, 1, 0.88)):
            raise SetupError(f"{self.get_canonical_name(plugin)}: {name} is no hook. Did you mean {near[0]}?")
        return {} if name in hooks else None

    def get_canonical_name(self, plugin: object) -> str:
        return os.path.realpath(getattr(plugin, "__file__", None) or repr(plugin))


_manager = _Manager(_PROJECT)


def register(module: object) -> None:
    """Once for each file, however often and under whatever name it is imported."""
    if not _manager.has_plugin(_manager.get_canonical_name(module)):
        _manager.register(module)


def load(name: str) -> None:
    """A module, or a Python file such as a conftest.py."""
    try:
        if not name.endswith(".py"):
            return register(importlib.import_module(name))
        path = Path(name).expanduser().resolve()
        if not _manager.has_plugin(str(path)):
            spec = importlib.util.spec_from_file_location(f"{_PROJECT}_plugin_{len(sys.modules)}", path)
            assert spec and spec.loader  # noqa: PT018
            spec.loader.exec_module(sys.modules.setdefault(spec.name, importlib.util.module_from_spec(spec)))
            register(sys.modules[spec.name])
    except Exception as error:  # it is the user's code
        raise SetupError(f"cannot load the plug-in {name}: {error}") from error


@cache
def _unloaded() -> list[str]:
    from importlib.metadata import entry_points  # slow to import

    return sorted(point.module for point in entry_points(group=_PROJECT))


def _load_the_installed() -> None:
    for name in list(_unloaded()):
        # One that is being imported, and has led us here, has yet to define its hooks.
        importing = getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False)
        if name in _unloaded() and not importing:
            load(name)
            _unloaded().remove(name)


def added(sort: str) -> list[Any]:
    """What the plug-ins return from their hook `onemaster_<sort>`."""
    _load_the_installed()
    hook = getattr(_manager.hook, f"{_PROJECT}_{sort}", list)
    try:
        return [part for parts in reversed(hook()) for part in parts]
    except Exception as error:
        raise SetupError(f"a plug-in's {_PROJECT}_{sort} failed: {error!r}") from error


class Registry(Mapping[str, T], Generic[T]):
    """The built-in parts of one sort and the plug-ins', by name."""

    def __init__(self, sort: str, built_in: Callable[[], Iterable[T]], key: str = "name") -> None:
        """`built_in` is called on first use, so that a part which is slow to import can wait for that."""
        self._sort = sort
        self._built_in = built_in
        self._key = key
        self._found: dict[str, T] = {}
        self._plugins = -1

    def __getitem__(self, name: str) -> T:
        return self._parts()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts())

    def __len__(self) -> int:
        return len(self._parts())

    def chosen(self, flag: str, word: str) -> T:
        return self[choose_for(flag, word, self)]

    def _parts(self) -> dict[str, T]:
        _load_the_installed()
        if self._plugins != len(_manager.list_name_plugin()):
            found: dict[str, T] = {}
            for part in (*self._built_in(), *added(self._sort)):
                if not isinstance(name := getattr(part, self._key, None), str):
                    raise SetupError(
                        f"a plug-in's {_PROJECT}_{self._sort} gave {part!r}, with no {self._key}"
                    )
                if found.setdefault(name, part) is not part:
                    raise SetupError(f"two {self._sort} are named {name}: give the plug-in's another name")
            # A hook may make its parts anew at each call, and those in use must stay the ones listed.
            self._found = {name: self._found.get(name, part) for name, part in found.items()}
            self._plugins = len(_manager.list_name_plugin())
        return self._found
