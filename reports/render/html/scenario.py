"""Gathers one scenario's part of a page: its pictures, events and logs, and the links among them."""

import os
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from onemaster.reports.history.wording import describe_event
from onemaster.reports.render import overview
from onemaster.reports.render.html import episodes
from onemaster.reports.render.html.activity import Activity, Line, read_activity
from onemaster.reports.render.html.episodes import Casualty
from onemaster.reports.render.html.timeline import Timeline, close_up, lay_out, whole
from onemaster.reports.render.logs import MAX_LOGS, Log, log_files, read_log
from onemaster.reports.verdicts.folders import file_inside
from onemaster.reports.verdicts.results import ScenarioResult

MAX_FINDINGS = 20
MAX_LISTED_EVENTS = 100

_MILESTONES = {
    "fault": "fault: {fault} of {node}",
    "heal": "healed: {fault} of {node}",
    "node_start": "{node} was started",
    "store_copied": "{node} was given the store of {source}",
    "drain": "the drain began",
    "cold_restart": "the nodes were restarted, to look for what is missing",
}


class EventRow(NamedTuple):
    time: str
    words: str
    log_anchor: str | None


class Story(NamedTuple):
    anchor: str
    casualties: list[Casualty]
    """The events are the first one's."""
    rows: list[EventRow]


class ScenarioView:
    def __init__(
        self, result: ScenarioResult, folder: Path, anchor: str, secrets: Collection[str] = ()
    ) -> None:
        """`folder` is the run's. `anchor` begins each of its ids in the page."""
        self.result = result
        self.anchor = anchor
        self.standing = overview.standing(result)
        self.findings = overview.news_first(result)[:MAX_FINDINGS]
        self.history = file_inside(folder, result.history) if result.history else None
        self._folder = folder
        self._secrets = secrets

    @cached_property
    def activity(self) -> Activity:
        if self.history:
            return read_activity(self.history, {id for each in self.findings for id in each.get("ids", ())})
        return Activity(gaps=["The run folder does not hold its history."] if self.result.history else [])

    @cached_property
    def timeline(self) -> Timeline | None:
        activity = self.activity
        return lay_out(activity, self.findings, whole(activity)) if activity.events else None

    @cached_property
    def close_up(self) -> Timeline | None:
        axis = close_up(self.activity, self.findings)
        return lay_out(self.activity, self.findings, axis) if axis else None

    @property
    def logs_withheld(self) -> bool:
        """A killed run has not masked its logs, and no one can later, since the passwords are not stored."""
        return self.activity.given_secrets and not self.result.logs_masked and not self._secrets

    @cached_property
    def logs(self) -> list[Log]:
        paths = log_files(self._folder, self.result.history)[:MAX_LOGS] if self.result.history else []
        if self.logs_withheld:
            return [Log(path.stem, path, []) for path in paths]
        starts = {line.get("node", ""): line["ts"] for line in reversed(self.activity.named("node_start"))}
        return [read_log(path, starts, self._secrets) for path in paths]

    @cached_property
    def stories(self) -> dict[tuple[str, str], Story]:
        """One for each mark of the pictures, by its first message's harm and id."""
        stories: dict[tuple[str, str], Story] = {}
        for timeline in filter(None, (self.timeline, self.close_up)):
            for mark in (mark for row in timeline.mark_rows for mark in row.marks):
                first = mark.casualties[0]
                story = Story(f"{self.anchor}-m{len(stories)}", mark.casualties, self.rows(first.story))
                stories.setdefault((first.harm, first.id), story)
        return stories

    def milestones(self) -> Iterator[EventRow]:
        for line in self.activity.named(*_MILESTONES, "node_exit")[:MAX_LISTED_EVENTS]:
            row = self._row(line)
            if sentence := _MILESTONES.get(line["event"]):
                sentence = sentence if line.get("node") else sentence.removesuffix(" of {node}")
                fields = {name: line.get(name, "?") for name in ("fault", "node", "source")}
                row = row._replace(words=sentence.format_map(fields))
            yield row

    def faults(self) -> list[episodes.Fault]:
        return episodes.faults(self.activity)

    def rows(self, lines: Sequence[Line]) -> list[EventRow]:
        return [self._row(line) for line in lines[:MAX_LISTED_EVENTS]]

    def log_anchor(self, node: str) -> str | None:
        return self._log_anchor(node, 0)

    def _row(self, line: Line) -> EventRow:
        origin = self.activity.first if self.activity.events else self.result.origin or 0
        time, _, words = describe_event(line, origin).strip().partition("  ")
        return EventRow(time, words, self._log_anchor(line.get("node"), line["ts"]))

    def _log_anchor(self, node: str | None, ts: int) -> str | None:
        for index, log in enumerate(self.logs):
            if log.name == node:
                number = log.line_at(ts)
                return f"{self.anchor}-l{index}" + (f"-{number}" if number else "")
        return None


def link(path: Path, page_folder: Path) -> str:
    """Relative, so that the folder can move. It begins with a dot, so no file's name can be a scheme."""
    return "./" + quote(os.fsencode(os.path.relpath(path.resolve(), page_folder.resolve())))
