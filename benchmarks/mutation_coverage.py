"""Which statements of the broker each scenario runs, and so which scenarios to try on a mutant."""

import ast
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mutation_plugin import LINES_VARIABLE, RUN_FOLDER, first_receipt, lines_file
from mutation_sites import ON_IMPORT, Function, Mutation, target_files
from mutation_trials import BROKER, Trial

from onemaster.core.waiting import poll
from onemaster.topologies.contracts.features import Trait
from onemaster.topologies.kinds import TOPOLOGIES

Line = tuple[str, int]

# One write as each statement first runs, which SIGKILL cannot undo. From then on it costs a look-up in a set.
_HOOK = f"""
import os as _os
_reached_ = set()
_path_ = _os.environ.get({LINES_VARIABLE!r}, _os.devnull)
_lines_ = _os.open(_path_, _os.O_WRONLY | _os.O_APPEND | _os.O_CREAT, 0o644)
def _reach_(line):
    _reached_.add(line)
    _os.write(_lines_, b"%s:%d\\n" % (_file_, line))
_reach_({ON_IMPORT})
"""
_SAME_FUNCTION, _SAME_FILE, _ELSEWHERE = 1.0, 0.1, 0.005


@dataclass(frozen=True)
class Scenario:
    """On one topology, as it went on the sound broker."""

    test: str
    name: str
    topology: str
    seconds: float
    first_receipt: float | None
    lines: frozenset[Line]

    @property
    def needs_mysql(self) -> bool:
        return TOPOLOGIES[self.topology].has(Trait.DATABASE)


def instrumented(file: str, source: bytes) -> bytes:
    tree = ast.parse(source)
    blocks = {
        (node, field)
        for function in ast.walk(tree)
        if isinstance(function, Function)
        for node in ast.walk(function)
        for field in ("body", "orelse", "finalbody")
        if isinstance(getattr(node, field, None), list)
    }
    for node, field in blocks:
        setattr(node, field, list(_with_probes(getattr(node, field))))
    return f"_file_ = {file.encode()!r}{_HOOK}{ast.unparse(tree)}\n".encode()


def _with_probes(block: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in block:
        yield from ast.parse(f"{statement.lineno} in _reached_ or _reach_({statement.lineno})").body
        yield statement


def measure(snapshot: Path, folder: Path, options: Sequence[str]) -> list[dict[str, Any]]:
    """Run the suite once on the sound broker."""
    broker = snapshot / BROKER
    changed = {file: instrumented(file, (broker / file).read_bytes()) for file in target_files(broker)}
    trial = Trial(snapshot, changed, folder, options)
    poll(lambda: not trial.running, math.inf, every=0.2)
    steps = trial.finish()
    for step in steps:
        lines = lines_file(folder, step["test"])
        step["lines"] = sorted(set(lines.read_text().split())) if lines.exists() else []
        step["first_receipt"] = step["history"] and first_receipt(folder / RUN_FOLDER / step["history"])
    return steps


def is_usable(step: dict[str, Any]) -> bool:
    """One that fails the sound broker would seem to catch any mutant."""
    return bool(step["lines"]) and not (step["red"] and step["verdict"] != "inconclusive")


class Coverage:
    def __init__(self, steps: Sequence[dict[str, Any]]) -> None:
        self._scenarios = [
            Scenario(
                *(step[key] for key in ("test", "name", "topology", "seconds", "first_receipt")),
                frozenset((file, int(line)) for file, line in (each.split(":") for each in step["lines"])),
            )
            for step in steps
            if is_usable(step)
        ]
        self._reach = Counter(line for each in self._scenarios for line in each.lines)
        self._without_mysql = {
            line for each in self._scenarios if not each.needs_mysql for line in each.lines
        }

    def reaching(self, mutation: Mutation) -> list[Scenario]:
        witnesses = {(mutation.file, line) for line in mutation.witnesses}
        return [each for each in self._scenarios if witnesses & each.lines]

    def in_order(self, mutation: Mutation) -> Iterator[Scenario]:
        """Each scenario on its cheapest topology, the most specific first. Then the other topologies.

        A scenario is specific if it runs lines near the mutation that few others run, the ones already
        chosen above all. One that needs MySQL waits, unless only MySQL leads to some line of that file.
        """
        by_cost = sorted(self.reaching(mutation), key=lambda each: (each.needs_mysql, each.seconds))
        cheapest = {each.name: each for each in reversed(by_cost)}.values()
        first = [
            each
            for each in cheapest
            if not each.needs_mysql
            or any(file == mutation.file for file, _ in each.lines - self._without_mysql)
        ]
        worth = {line: _nearness(mutation, line) / count**2 for line, count in self._reach.items()}
        for group in (list(first), [each for each in by_cost if each not in first]):
            while group:
                best = max(group, key=lambda each: sum(map(worth.get, each.lines)) / (each.seconds + 2))
                group.remove(best)
                worth.update((line, worth[line] / 4) for line in best.lines)
                yield best


def _nearness(mutation: Mutation, line: Line) -> float:
    file, number = line
    if file != mutation.file:
        return _ELSEWHERE
    return _SAME_FUNCTION if number in mutation.function else _SAME_FILE
