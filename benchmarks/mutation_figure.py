"""From the mutants' outcomes and their labels, to the benchmark's figure."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from mutation_plugin import CANNOT_SERVE

from onemaster.core.errors import SetupError
from onemaster.core.text import read_toml

FAILED, INCONCLUSIVE, SURVIVED = "failed", "inconclusive", "survived"
HOLE = "hole"
HARMLESS = ("equivalent", "outside")
_LABELS_FORMAT = 1

Record = Mapping[str, Any]


def outcome_of(steps: Sequence[Record]) -> str:
    red = [step for step in steps if step["red"]]
    if any(step["verdict"] == "fail" for step in red):
        return FAILED
    if any(step["verdict"] == CANNOT_SERVE for step in red):
        return CANNOT_SERVE
    return INCONCLUSIVE if red else SURVIVED


def read_labels(path: Path) -> dict[str, str]:
    entries = read_toml(path, _LABELS_FORMAT)
    for id, entry in entries.items():
        if not (isinstance(entry, dict) and entry.get("label") in (*HARMLESS, HOLE) and entry.get("reason")):
            raise SetupError(f"{path}: {id} needs a reason, and a label: {', '.join(HARMLESS)} or {HOLE}")
    return {id: entry["label"] for id, entry in entries.items()}


def one_line(record: Record) -> str:
    steps = record["steps"]
    if red := [step for step in steps if step["red"]]:
        why = ", ".join(red[-1]["checks"]) or red[-1]["reason"]
        detail = f"{red[-1]['requirement']} on {red[-1]['topology']}: {why}"[:160]
    else:
        detail = f"{len(steps)} of {record['reached_by']}: {' '.join(step['requirement'] for step in steps)}"
    return f"{record['id']} {record['file']}:{record['line']} {record['kind']}: {record['outcome']}, {detail}"


def figure(records: Sequence[Record], labels: Mapping[str, str]) -> Iterator[str]:
    """A mutant is taken to break a guarantee unless a label says otherwise."""
    for outcome in (FAILED, CANNOT_SERVE, INCONCLUSIVE, SURVIVED):
        kinds = Counter(
            labels.get(each["id"], "unlabelled") for each in records if each["outcome"] == outcome
        )
        labelled = ", ".join(f"{count} {label}" for label, count in sorted(kinds.items()))
        yield f"{kinds.total():4} {outcome}" + (f" ({labelled})" if kinds.keys() - {"unlabelled"} else "")
    harmful = Counter(each["outcome"] for each in records if labels.get(each["id"]) not in HARMLESS)
    if total := harmful.total():
        red = total - harmful[SURVIVED]
        yield (
            f"Of {len(records)} mutants, {total} are not labelled harmless (model-labelled). "
            f"The gate is red on {red} of those ({red / total:.0%}), "
            f"and a check names the violation in {harmful[FAILED]} ({harmful[FAILED] / total:.0%})."
        )
