"""Who must serve, who must not, and by when."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

from onemaster.reports.checks.check import Violation, seconds
from onemaster.reports.checks.evidence import Evidence, began
from onemaster.reports.checks.promises import Doubt, Promise, machine_stalled, promise_check
from onemaster.reports.history.events import Event

TURNED_AWAY = ("refused", "rejected")
_STEADY_RECEIPTS = 5


def _attempts(evidence: Evidence, promise: Promise) -> Sequence[Event]:
    """The clients' tries at the promise's nodes, without which their silence shows nothing."""
    tries = (event for name in ("knock", "connect", "send", "ack") for event in evidence.named(name))
    mine = (event for event in tries if event.node in promise.nodes)
    return sorted((e for e in mine if promise.since <= e.ts <= promise.until), key=lambda event: event.ts)


def _lost_by_lag(evidence: Evidence, masters: Sequence[str], lost_at: int, margin: int) -> Doubt | None:
    """A master can lose its role only through lag that came just before, or as it fell silent."""
    own = [each.ts for each in evidence.confirmations if each.node in masters and each.ts < lost_at]
    kills = (each for each in evidence.timed("fault") if each.extra.get("fault") == "kill")
    if own and any(each.node in masters and own[-1] - margin < began(each) < lost_at for each in kills):
        return None
    since = lost_at - 2 * margin
    beats = [*own[bisect_right(own, since) :], lost_at]  # a young term counts from its first receipt
    if len(beats) > _STEADY_RECEIPTS and all(
        later - earlier < margin // 2 for earlier, later in pairwise(beats)
    ):
        # It and its store worked all the while, so it takes one long standstill of a thread of its own.
        stalls = (each for each in evidence.timed("harness_lag") if each.node in masters)
        lag = max((min(each.ts, lost_at) - max(began(each), since) for each in stalls), default=0)
    else:
        starts = (since, min(own[-1] - margin // 2, since)) if own else (since,)
        # Its term began after each request that another node confirmed, and earlier lag cannot have ended it.
        others = (each for each in evidence.confirmations if each.node not in masters)
        won = max((began(each) for each in others if own and each.ts < own[-1]), default=0)
        lag = max(evidence.lag_within(max(start, won), start + 2 * margin) for start in starts)
    return machine_stalled(lag) if lag > margin // 2 else None


def _won_by_lag(evidence: Evidence, promise: Promise, served: Event) -> Doubt | None:
    """Whether a node that was not to serve had the role by right, from a master that overload deposed."""
    earlier = (each for each in reversed(evidence.confirmations) if each.ts < served.ts)
    last = next((each for each in earlier if each.node != served.node), None)
    if last is None or last.node is None or type(margin := promise.event.extra.get("margin")) is not int:
        return None
    if any(
        each.node == last.node and last.ts - margin < each.ts < served.ts for each in evidence.named("fault")
    ):
        return None
    own = [each for each in evidence.confirmations if each.node == last.node]
    before = {each.extra.get("conn") for each in own if each.ts < served.ts} - {None}
    if any(began(each) > served.ts and each.extra.get("conn") in before for each in own):
        return None  # on an unbroken connection, so it never stepped down
    return _lost_by_lag(evidence, [last.node], served.ts, margin)


def first_service(evidence: Evidence, promise: Promise) -> Event | None:
    client, dest = promise.event.client, promise.event.dest
    served = (each for each in promise.begun_since(evidence.confirmations) if dest in (None, each.dest))
    return next((receipt for receipt in served if client in (None, receipt.client)), None)


@promise_check("A master serves again within the topology's bound")
def takes_over(evidence: Evidence, promise: Promise) -> Violation | Doubt | None:
    served = first_service(evidence, promise)
    if served and served.ts <= promise.until:
        return None
    if doubt := promise.missed_by_lag(evidence, served):
        return doubt
    if not (attempts := _attempts(evidence, promise)):
        return Doubt(f"no client tried {promise.who} after {promise.cause}")
    whose = f" of {promise.event.client}" if promise.event.client else ""
    whose += f" to {promise.event.dest}" if promise.event.dest else ""
    message = f"No request{whose} was confirmed by {promise.who} within {promise.allowed} of {promise.cause}."
    if served:
        late = f" The first was confirmed after {seconds(served.ts - promise.since)}."
        return promise.broken(message + late, attempts[-1], served)
    return promise.broken(message, attempts[-1])


@promise_check("A healthy master keeps its role")
def keeps_role(evidence: Evidence, promise: Promise) -> Violation | Doubt | None:
    """After `ordeal_end` it must confirm once more. `margin` is about how long it may go without running."""
    during = [each for each in evidence.confirmations if promise.since <= each.ts <= promise.until]
    own = [each for each in during if each.node in promise.nodes]
    rivals = [each for each in during if each.node not in promise.nodes and began(each) >= promise.since]
    afterwards = [each for each in own if began(each) >= promise.event.extra["ordeal_end"]]
    # The harness closes connections too, so only a close by the broker counts against it.
    closes = evidence.named("disconnect") if promise.event.extra.get("keeps_clients") else ()
    dropped = [
        each
        for each in closes
        if each.node in promise.nodes
        and each.extra.get("by") == "broker"
        and promise.since <= each.ts <= promise.until
    ]
    if not (rivals or dropped) and afterwards:
        return None
    lost_at = min((each.ts for each in (*rivals, *dropped)), default=promise.until)
    if doubt := _lost_by_lag(evidence, promise.nodes, lost_at, promise.event.extra["margin"]):
        return doubt
    if rivals:
        return promise.broken(f"{rivals[0].node} took the role from {promise.who}.", *own[:1], rivals[0])
    if dropped:
        return promise.broken(f"{promise.who} dropped its client {dropped[0].client}.", dropped[0])
    if not _attempts(evidence, promise):
        return Doubt(f"no client tried {promise.who} while it was to keep its role")
    return promise.broken(f"{promise.who} stopped confirming requests.", *own[-1:])


def _hangs_up(evidence: Evidence, promise: Promise) -> Violation | Doubt | None:
    def theirs(name: str) -> list[Event]:
        events = (each for each in evidence.named(name) if each.node in promise.nodes)
        return [each for each in events if each.client == promise.event.client]

    opened = [each for each in theirs("connect") if each.ts <= promise.since]
    if not opened:
        return Doubt(f"no client was connected to {promise.who} at {promise.cause}")
    ends = {each.extra.get("conn"): each for each in theirs("disconnect")}
    for connect in opened:
        end = ends.get(connect.extra.get("conn"))
        if not end or end.ts > promise.until:
            message = f"{promise.who} still kept a silent client {promise.allowed} after {promise.cause}."
            return promise.missed_by_lag(evidence, end) or promise.broken(message, connect)
    return None


@promise_check("A master that has lost its claim turns clients away")
def steps_down(evidence: Evidence, promise: Promise) -> Violation | Doubt | None:
    """A promise that names a `client` is about the connections which that client already has."""
    if promise.event.client:
        return _hangs_up(evidence, promise)
    knocks = promise.begun_since(evidence.timed("knock"))
    closed = next((knock for knock in knocks if knock.extra.get("answer") in TURNED_AWAY), None)
    if closed and closed.ts <= promise.until:
        return None
    if doubt := promise.missed_by_lag(evidence, closed):
        return doubt
    if (again := promise.inside(evidence.confirmations)) and (
        doubt := _won_by_lag(evidence, promise, again[0])
    ):
        return doubt
    if not (attempts := _attempts(evidence, promise)):
        return Doubt(f"no client tried {promise.who} after {promise.cause}")
    message = f"{promise.who} still took connections {promise.allowed} after {promise.cause}."
    return promise.broken(message, attempts[-1])


@promise_check("A slave serves no client")
def slave_closed(evidence: Evidence, promise: Promise) -> Violation | Doubt | None:
    admitted, confirmed = promise.inside(evidence.timed("connect")), promise.inside(evidence.confirmations)
    if witness := [*admitted[:1], *confirmed[:1]]:
        if doubt := _won_by_lag(evidence, promise, min(witness, key=lambda event: event.ts)):
            return doubt
        deed = "confirmed a request" if confirmed else "answered CONNECT with CONNECTED"
        return promise.broken(f"{witness[-1].node} {deed}, when it was to serve no one.", *witness)
    knocked = {knock.node for knock in promise.inside(evidence.timed("knock"))}
    if untried := [node for node in promise.nodes if node not in knocked]:
        return Doubt(f"no client knocked at {untried[0]} while it was to be closed")
    return None


@promise_check("Nothing is confirmed that cannot be stored")
def withholds_receipts(evidence: Evidence, promise: Promise) -> Violation | Doubt | None:
    if confirmed := promise.inside(evidence.confirmations):
        first = confirmed[0]
        return promise.broken(
            f"{first.node} confirmed {first.id}, begun {seconds(began(first) - promise.since)} after "
            f"{promise.cause}. Requests confirmed meanwhile: {len(confirmed)}.",
            first,
        )
    if not _attempts(evidence, promise):
        return Doubt(f"no client tried {promise.who} after {promise.cause}")
    return None


@promise_check("A node's Slave attribute agrees with what it does")
def role_reported(evidence: Evidence, promise: Promise) -> Violation | Doubt | None:
    expected = promise.event.extra["slave"]
    reports = promise.inside(evidence.timed("role"))
    if reports and reports[-1].extra.get("slave") is expected:
        return None
    if (lag := evidence.lag_within(promise.since, promise.until)) > (promise.until - promise.since) // 2:
        return machine_stalled(lag)
    served = [each.node for each in evidence.confirmations if promise.since <= each.ts <= promise.until]
    contested = len({each.node for each in evidence.confirmations if each.ts <= promise.until}) > 1
    if (
        contested
        and served
        and all((node in promise.nodes) is expected for node in served[len(served) // 2 :])
    ):
        return Doubt(f"the role changed hands while {promise.who} was asked for its Slave attribute")
    behaviour = "served no one" if expected else "confirmed requests"
    said = f"reported Slave={str(not expected).lower()}" if reports else "reported no Slave attribute"
    return promise.broken(f"{promise.who} {behaviour}, but {said} for {promise.allowed}.", *reports[-1:])
