"""Finds when a consumer may have read unseen: before its log, after it, or in a missing file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from onemaster.reports.audit.facts import IS_READ, Scanned
from onemaster.reports.history.events import MICROSECONDS
from onemaster.reports.history.spelling import LATEST_MICROSECOND, format_time

# A log that begins this soon after another ends is taken for its sequel, as after a restart under a new name.
SEQUEL_SECONDS = 120
_OVERLAP_SECONDS = 5
_SPOT = {"dest": pl.String, "sub": pl.String, "since": pl.Int64, "until": pl.Int64, "blind": pl.String}


@dataclass(frozen=True)
class _Stretch:
    """Files that follow each other without a hole."""

    log: int
    files: tuple[int, ...]
    first: int
    last: int

    def then(self, sequel: "_Stretch") -> "_Stretch":
        return replace(
            sequel, files=self.files + sequel.files, first=self.first, last=max(self.last, sequel.last)
        )


def blind_spots(scanned: Scanned, readers: pl.DataFrame, settle: int, *, skewed: bool) -> pl.DataFrame:
    """For each reader, the times of sending that some log does not cover, and why in words."""
    traffic = scanned.traffic
    # A log with both sides of a destination is a broker's, or a piece of a whole history.
    two_sided = traffic.filter(IS_READ.n_unique().over("log", "dest") == 2)["log"].implode()
    consumers = traffic.filter(IS_READ, ~pl.col("log").is_in(two_sided), ~pl.col("dlq"), pl.lit(not skewed))
    stretches = _stretches(scanned)
    progress: defaultdict[tuple[str, str | None], list[tuple[int, ...]]] = defaultdict(list)
    for dest, sub, *reached in readers.select(
        "dest", "sub", "read_in", "oldest", "newest", "last_read"
    ).iter_rows():
        progress[dest, sub].append(tuple(reached))
    spots = []
    for dest, sub, logs, end in (
        consumers.group_by("dest", "sub").agg(pl.col("log").unique(), pl.col("last").max()).rows()
    ):
        # What a `start` covers has no time before the log. With only --drained, it is still pointed out.
        started = any(
            e.event == "start" and str(e.extra.get("scope") or "") in dest for e in scanned.controls
        )
        for lane in _lanes([stretches[log] for log in logs]):
            since, why = 0, "before {name} begins at {first}"
            for stretch in lane:
                began, ended = _covered(stretch, progress[dest, sub], settle)
                if since or not started:
                    name = scanned.inputs[stretch.files[0]].file.name
                    spots.append(
                        (dest, sub, since, began, why.format(name=name, first=format_time(stretch.first)))
                    )
                since, why = ended, "in a hole before {name}, which begins at {first}"
            if len(logs) == 1 or lane[-1].last < end - settle:
                name = scanned.inputs[lane[-1].files[-1]].file.name
                why = f"after {name} ends at {format_time(lane[-1].last)}"
                spots.append((dest, sub, since, LATEST_MICROSECOND, why))
    return pl.DataFrame(spots, _SPOT, orient="row")


def _covered(stretch: _Stretch, progress: Sequence[tuple[int, ...]], settle: int) -> tuple[int, int]:
    """In the time of sending, since a consumer with a backlog is behind its own clock."""
    own = [reached for file, *reached in progress if file in stretch.files]
    if not own:
        return stretch.first, stretch.last - settle
    oldest, newest, last_read = zip(*own, strict=True)
    idle = max(0, stretch.last - max(last_read) - settle)
    return min(stretch.first, *oldest), max(newest) + idle


def _stretches(scanned: Scanned) -> dict[int, list[_Stretch]]:
    spans = scanned.ledger["files"].group_by("file").agg(pl.col("first").min(), pl.col("last").max())
    rolls: defaultdict[int, set[int | None]] = defaultdict(set)
    for each in scanned.inputs:
        rolls[each.log].add(each.roll)
    found: defaultdict[int, list[_Stretch]] = defaultdict(list)
    for file, first, last in spans.drop_nulls().sort("first", "file").iter_rows():
        log = scanned.inputs[file].log
        stretch, own = _Stretch(log, (file,), first, last), found[log]
        if own:
            low, high = sorted(scanned.inputs[each].roll or 0 for each in (own[-1].files[-1], file))
            numbers = rolls[log]
            missing = low > 0 and sum(low < (n or 0) < high for n in numbers) < high - low - 1
            missing |= low == 0 and high > 1 and high == min(filter(None, numbers))
            if first - own[-1].last <= (0 if missing else SEQUEL_SECONDS * MICROSECONDS):
                stretch = own.pop().then(stretch)
        own.append(stretch)
    return found


def _lanes(logs: Sequence[list[_Stretch]]) -> Iterator[list[_Stretch]]:
    """One for each consumer that ran beside the others."""
    lanes: list[list[_Stretch]] = []
    for log in sorted(logs, key=lambda log: (log[0].first, log[0].log)):
        for lane in lanes:
            if -_OVERLAP_SECONDS <= (log[0].first - lane[-1].last) / MICROSECONDS <= SEQUEL_SECONDS:
                lane[-1:] = [lane[-1].then(log[0]), *log[1:]]
                break
        else:
            lanes.append(list(log))
    yield from lanes
