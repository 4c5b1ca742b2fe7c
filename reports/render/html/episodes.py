"""The things that happened in a scenario, in time: roles, faults, takeovers, and the messages at fault."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from onemaster.reports.history.classes import VIOLATIONS
from onemaster.reports.render.html.activity import Activity, Line, began, is_moment

_ENDS_THE_PROCESS = ("kill", "power loss")
_HARM_BY_CHECK = {
    "no_loss": "lost",
    "no_duplicates": "duplicated",
    "no_phantoms": "phantom",
    "intact": "damaged",
    "ordered": "overtaken",
    "not_early": "early",
}


class Spell(NamedTuple):
    role: str
    """master, slave, starting or down."""
    since: int
    until: int


class Fault(NamedTuple):
    kind: str
    node: str | None
    since: int
    until: int
    healed: bool
    cut: Sequence[tuple[str, str]] = ()
    """Of a partition: from whom to whom it lost every packet."""

    @property
    def words(self) -> str:
        return f"{self.kind} of {self.node}" if self.node else self.kind


class Reach(NamedTuple):
    since: int
    until: int
    reached: list[str]
    heard: list[str]

    @property
    def words(self) -> str:
        reached, heard = (", ".join(each) or "no one" for each in (self.reached, self.heard))
        return f"reaches {reached}" + (f"; hears {heard}" if heard != reached else "")


class Takeover(NamedTuple):
    node: str
    since: int
    until: int


class Casualty(NamedTuple):
    """A message that a finding names."""

    harm: str
    id: str
    ts: int
    story: Sequence[Line]


def nodes(activity: Activity) -> list[str]:
    named = (line["node"] for line in activity.milestones if line.get("node"))
    return sorted({*named, *activity.receipts, *activity.roles})


def spells(activity: Activity, node: str) -> list[Spell]:
    """What the node said of itself, which may differ from what it did."""
    turns = [(ts, "slave" if slave else "master") for ts, slave in activity.roles.get(node, ())]
    for line in (line for line in activity.milestones if line.get("node") == node):
        if line["event"] == "node_start":
            turns.append((line["ts"], "starting"))
        elif line["event"] == "node_exit" or line.get("fault") in _ENDS_THE_PROCESS:
            turns.append((line["ts"], "down"))
    found = [Spell("down", activity.first, activity.first)] if turns else []
    for role, alike in groupby(sorted(turns), key=lambda turn: turn[1]):
        moments, before = [ts for ts, _ in alike], found[-1]
        if before.role == "down" and role != "starting" and len(found) > 1:
            continue  # an answer that was in flight at a kill may be recorded after it
        # Between two answers that differ, the role is not known, and nothing is drawn.
        if not {before.role, role} <= {"master", "slave"}:
            found[-1] = before._replace(until=moments[0])
        found.append(Spell(role, moments[0], moments[-1]))
    return [*found[:-1], *(last._replace(until=activity.last) for last in found[-1:])]


def faults(activity: Activity) -> list[Fault]:
    """One that is never healed, such as a kill, lasts for as long as its act took."""
    found: list[Fault] = []
    unhealed: dict[tuple[str, str | None], int] = {}
    for line in activity.named("fault", "heal"):
        key = str(line.get("fault", "fault")), line.get("node")
        if line["event"] == "fault":
            unhealed[key] = len(found)
            found.append(Fault(*key, began(line), line["ts"], healed=False, cut=_pairs(line.get("cut"))))
        elif (index := unhealed.pop(key, None)) is not None:
            found[index] = found[index]._replace(until=line["ts"], healed=True)
    return found


def _pairs(cut: object) -> list[tuple[str, str]]:
    listed = cut if isinstance(cut, list) else ()
    return [(str(each[0]), str(each[1])) for each in listed if isinstance(each, list) and len(each) == 2]


def reaches(activity: Activity, node: str) -> Iterator[Reach]:
    """For each stretch in which a partition touched the node. Partitions may overlap."""
    partitions = [
        each if each.healed else each._replace(until=activity.last)
        for each in faults(activity)
        if any(node in pair for pair in each.cut)
    ]
    for since, until in pairwise(sorted({ts for each in partitions for ts in (each.since, each.until)})):
        if cut := {pair for each in partitions if each.since <= since < each.until for pair in each.cut}:
            others = [other for other in nodes(activity) if other != node]
            reached = [other for other in others if (node, other) not in cut]
            yield Reach(since, until, reached, [other for other in others if (other, node) not in cut])


def takeovers(activity: Activity) -> Iterator[Takeover]:
    """From each fault that was to replace a master, to a successor's first receipt."""
    for promise in activity.named("expect"):
        since, successors = promise.get("since"), promise.get("nodes")
        narrowed = promise.get("client") or promise.get("dest")  # the receipts here are by node alone
        if narrowed or not (is_moment(since) and isinstance(successors, list)):
            continue
        firsts = []
        for node in map(str, successors):
            receipts = activity.receipts.get(node, [])
            if (index := bisect_right(receipts, promise["since"])) < len(receipts):
                firsts.append(Takeover(node, promise["since"], receipts[index]))
        if firsts:
            yield min(firsts, key=lambda takeover: takeover.until)


def casualties(activity: Activity, findings: Sequence[dict[str, Any]]) -> list[Casualty]:
    found = []
    for finding in findings:
        harm = harm_of(finding)
        # A missing message is placed where it was confirmed; any other, where it last came.
        deciding = "send_ok" if finding["check"] == "no_loss" else "deliver"
        for id in finding.get("ids", ()):
            if story := activity.stories.get(id):
                moments = [line["ts"] for line in story if line["event"] == deciding] or [story[0]["ts"]]
                found.append(Casualty(harm, id, moments[-1], story))
    return sorted(found, key=lambda casualty: casualty.ts)


def harm_of(finding: dict[str, Any]) -> str:
    """A check may cover several classes of message, and its finding's sentence names the one."""
    named = finding["message"].partition(":")[0].rpartition(" ")[2]
    return str(named if named in VIOLATIONS else _HARM_BY_CHECK.get(finding["check"], finding["check"]))
