"""What a run on the user's own configuration comes to, in words that can be handed on."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from onemaster.reports.history.masking import mask
from onemaster.reports.history.wording import printable
from onemaster.reports.render import overview
from onemaster.reports.verdicts.results import OwnConfig, RunResults, ScenarioResult

DIFF_FILE = "changes.diff"


class Part(NamedTuple):
    title: str
    items: list[str]
    diff: tuple[str, ...] = ()


class Answer(NamedTuple):
    headline: str
    parts: list[Part]


def answer(results: RunResults) -> Answer | None:
    if not (config := results.own_config):
        return None
    grouped: defaultdict[str, list[ScenarioResult]] = defaultdict(list)
    for each in sorted(results.scenarios, key=overview.in_order):
        grouped[f"{each.title} ({each.requirement})"].append(each)
    unsafe, inherent, hazards, safe, untested = [], [], [], [], []
    for name, own in grouped.items():
        worst = overview.Cell(own).worst
        if overview.standing(worst) is overview.FAILED and worst.requirement in config.inherent:
            inherent.append(f"{name}: no. {config.inherent[worst.requirement]}")
        elif overview.standing(worst) is overview.FAILED:
            unsafe.append(f"{name}: no. {overview.cause(worst)}")
        elif overview.standing(worst) is overview.PASSED:
            safe.append(name)
        elif overview.standing(worst) is overview.EXPECTED:
            hazards.append(f"{name}: {worst.reason}")
        else:
            untested.append(f"{name}: {overview.standing(worst).word.lower()}: {worst.reason}")
    parts = [
        Part("Not safe", unsafe),
        Part("What to change", list(_changes(results, config)), tuple(map(_shown, config.diff.splitlines()))),
        Part("Not safe in this broker's safest settings either", inherent),
        Part("The outage that clients saw", list(_outages(results))),
        Part("Safe in this run", safe),
        Part("Hazards of any such set-up", hazards),
        Part("What was not tested", [*untested, *_left_out(results, config)]),
    ]
    return Answer(
        _headline(results, config, len(unsafe), len(inherent)), [each for each in parts if each.items]
    )


def _headline(results: RunResults, config: OwnConfig, broken: int, inherent: int) -> str:
    files = " and ".join(config.files)
    if broken or inherent:
        share = f", {inherent} of them as the broker does in its safest settings too" if inherent else ""
        return f"{files}: not safe. It broke {broken + inherent} of the requirements that were tried{share}."
    if results.verdict != "pass":
        return f"{files}: no answer. Nothing was seen to break, but the run is not conclusive."
    doubts = (
        " The file has mistakes that no fault of this run showed." if config.diff or config.by_hand else ""
    )
    return f"{files}: it withstood every fault that was tried.{doubts} Read what was not tested."


def _changes(results: RunResults, config: OwnConfig) -> Iterator[str]:
    yield from dict.fromkeys(advice for each in results.scenarios if each.red for advice in each.advice)
    yield from (f"By hand: {each}" for each in config.by_hand)
    if config.diff:
        yield f"These settings, which are also in the run folder's {DIFF_FILE}. Run again with them."


def _shown(line: str) -> str:
    """With its tabs, or it would not apply."""
    return "\t".join(map(printable, mask(line).split("\t")))


def _outages(results: RunResults) -> Iterator[str]:
    for measure, what in (
        ("outage_seconds", "A failover client went without a receipt for"),
        ("takeover_seconds", "From a fault to the next master's first receipt took"),
    ):
        if times := [time for each in results.scenarios for time in each.measures.get(measure, ())]:
            spread = f" at the median of {len(times)}, and {max(times):.1f} s at worst" if times[1:] else ""
            yield f"{what} {statistics.median(times):.1f} s{spread}."


def _left_out(results: RunResults, config: OwnConfig) -> Iterator[str]:
    if results.not_started:
        yield f"The run ended with {len(results.not_started)} of its scenarios not started."
    if config.unselected:
        yield f"Left out by the options: {', '.join(config.unselected)}."
    yield from (f"{name} {reason}." for name, reason in (results.not_run | results.left_out).items())
    yield (
        f"Your hosts, network, disks and applications: this was {overview.tested_broker(results)} "
        f"on one machine, with the {results.client} client."
    )
    yield from (remark[:1].upper() + remark[1:] for remark in config.remarks)
