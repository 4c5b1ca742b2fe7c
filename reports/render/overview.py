"""A run at a glance, for the terminal, the Markdown summary and the page alike."""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from onemaster.reports.verdicts.results import DEFAULT_CLIENT, DEFAULT_DATABASE, RunResults, ScenarioResult


class Standing(NamedTuple):
    """A verdict, as the gate sees it. Its sign and its word each say it without colour."""

    rank: int
    """The worst is lowest."""
    key: str
    sign: str
    word: str


FAILED = Standing(0, "fail", "✗", "FAIL")
UNMET = Standing(1, "unmet", "!", "NOT AS EXPECTED")
INCONCLUSIVE = Standing(2, "inconclusive", "?", "INCONCLUSIVE")
EXPECTED = Standing(3, "expected", "△", "expected")
SKIPPED = Standing(4, "skipped", "○", "skipped")
PASSED = Standing(5, "pass", "✓", "pass")

BY_VERDICT = {"pass": PASSED, "fail": FAILED, "inconclusive": INCONCLUSIVE, "skipped": SKIPPED}
_TALLY_WORDS = {EXPECTED: "fail as expected", UNMET: "expected to fail and did not"}


def standing(result: ScenarioResult) -> Standing:
    if result.verdict == "pass" and result.red:
        return UNMET
    return EXPECTED if result.expected and not result.red else BY_VERDICT[result.verdict]


def takeover(results: Iterable[ScenarioResult]) -> float | None:
    """The median, in seconds."""
    times = [time for each in results for time in each.measures.get("takeover_seconds", ())]
    return round(statistics.median(times), 3) if times else None


@dataclass(frozen=True)
class Cell:
    """Results that are shown as one: a requirement's on one topology, or a scenario's repetitions."""

    results: Sequence[ScenarioResult]

    @property
    def worst(self) -> ScenarioResult:
        return min(self.results, key=standing)

    @property
    def standing(self) -> Standing:
        return standing(self.worst)

    @property
    def share(self) -> str:
        """`2/5`, if only some have the worst standing."""
        worst = self.standing
        alike = sum(standing(each) is worst for each in self.results)
        return f"{alike}/{len(self.results)}" if alike < len(self.results) else ""

    @property
    def takeover(self) -> float | None:
        return takeover(self.results)

    def __str__(self) -> str:
        time = "" if self.takeover is None else f"{self.takeover:.2f} s"
        return " ".join(filter(None, (self.standing.word, self.share, time)))


class Row(NamedTuple):
    requirement: str
    title: str
    cells: list[Cell | None]


class Matrix(NamedTuple):
    topologies: list[str]
    rows: list[Row]


def matrix(results: RunResults) -> Matrix:
    grouped: defaultdict[tuple[str, str], list[ScenarioResult]] = defaultdict(list)
    titles = {}
    for each in sorted(results.scenarios, key=in_order):
        grouped[each.requirement, each.topology].append(each)
        titles[each.requirement] = each.title
    cells = {key: Cell(own) for key, own in grouped.items()}
    topologies = sorted({topology for _, topology in cells})
    rows = [Row(id, title, [cells.get((id, each)) for each in topologies]) for id, title in titles.items()]
    return Matrix(topologies, rows)


def in_order(result: ScenarioResult) -> tuple[str, str, str, int]:
    """Whatever order the workers finished in; and PURE-9 comes before PURE-10."""
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(9), result.requirement)
    return padded, result.topology, result.name, result.repetition


def worst_first(results: Iterable[ScenarioResult]) -> list[ScenarioResult]:
    return sorted(results, key=lambda each: (standing(each), in_order(each)))


def news_first(result: ScenarioResult) -> list[dict[str, Any]]:
    """Its findings, beginning with those that the expectations do not list."""
    return sorted(result.findings, key=lambda finding: finding["check"] in result.known)


def cause(result: ScenarioResult) -> str:
    """In a sentence, why it is not a plain pass."""
    if standing(result) is FAILED and result.findings:
        finding = news_first(result)[0]
        return f"{finding['check']}: {finding['message']}"
    return result.reason or ""


def scenario_name(result: ScenarioResult) -> str:
    return result.name + (f", run {result.repetition}" if result.repetition > 1 else "")


def remarks(results: RunResults) -> list[str]:
    """What leaves the gate green without having passed, each with its reason."""
    said = [
        f"{standing(each).word}: {each.requirement} on {each.topology}: {each.reason}"
        for each in worst_first(results.scenarios)
        if standing(each) in (EXPECTED, SKIPPED)
    ]
    said += (f"not run: {name} {reason}" for name, reason in (results.not_run | results.left_out).items())
    return list(dict.fromkeys(said))


def place(result: ScenarioResult) -> str:
    return f"{result.requirement} on {result.topology}, {scenario_name(result)}"


def tally(results: RunResults) -> str:
    counted = Counter(map(standing, results.scenarios))
    parts = [f"{counted[each]} {_TALLY_WORDS.get(each, each.key)}" for each in sorted(counted)]
    parts += [f"{len(results.not_started)} not started"] if results.not_started else []
    return ", ".join(parts) or "no scenario ran"


def headline(results: RunResults) -> str:
    verdict = results.verdict
    if verdict == "inconclusive":
        if not results.finished:
            return "Inconclusive: the run did not finish"
        if all(each.verdict == "skipped" for each in results.scenarios):
            return "Inconclusive: nothing was judged"
        if results.forbidden_gaps:
            return f"Inconclusive: --fail-on-skip needs {', '.join(results.forbidden_gaps)}"
        return "Inconclusive"
    colour = "The gate is green" if verdict == "pass" else "The gate is red"
    return colour + ("" if results.finished else ", and the run did not finish")


def not_tested(results: RunResults) -> str:
    gaps = (gap.name + (f" ({gap.about})" if gap.about else "") for gap in results.gaps)
    return f"Not tested: {'; '.join(gaps)}" if results.gaps else ""


def tested_broker(results: RunResults) -> str:
    mutant = f", mutant {results.mutant}" if results.mutant else ""
    return f"{results.broker} {results.broker_version or '(version unknown)'}{mutant}"


def last_line(results: RunResults) -> str:
    """All that someone who reads nothing else must know."""
    said = f"{headline(results)} ({tally(results)})", f"Broker: {tested_broker(results)}", not_tested(results)
    return ". ".join(filter(None, said))


def subject(results: RunResults) -> str:
    """What was tested."""
    parts = [
        " ".join(filter(None, (results.broker, results.broker_version, "broker"))),
        f"{results.runtime} runtime",
    ]
    parts += [f"{results.client} client"] if results.client != DEFAULT_CLIENT else []
    parts += [results.database] if results.database != DEFAULT_DATABASE else []
    parts += [f"mutant {results.mutant}"] if results.mutant else []
    parts += (f"{name}={value}" for name, value in (results.settings | results.client_settings).items())
    parts += [f"time scale {results.time_scale:g}"] if results.time_scale != 1 else []
    return ", ".join(parts)
