"""The linter's fixes as a diff of the user's files. It carries out their very words, so the two agree."""

import difflib
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from onemaster.topologies.brokers.activemq.lint import leases
from onemaster.topologies.brokers.activemq.lint.linter import lint
from onemaster.topologies.brokers.activemq.xml.editing import Draft
from onemaster.topologies.brokers.activemq.xml.model import HOST_NAME, BrokerConfig
from onemaster.topologies.brokers.activemq.xml.reader import parse_config

# The others turn on what only the user knows, such as which folders are shared.
_MENDED_BY_SETTINGS = (
    *("locking-off", "row-lock", "lease-lapses", "lease-without-handler", "lease-local-clock"),
    *("file-lock-unchecked", "slave-gives-up", "deletes-on-startup", "sync-off"),
)
_STEP = re.compile(
    r'Set (?P<name>\w+)="(?P<value>\d+)" on <(?P<tag>[\w-]+)>'
    r"|Put (?P<xml><(?!persistenceAdapter).*?>) in <(?P<parent>[\w-]+)>"
    r"|Remove (?P<gone>\w+)(?: and (?P<also>\w+)| from <(?P<owner>[\w-]+)>)?"
)
_MAY_BE_SECRET = re.compile(r"passw|passcode|pwd|secret|token|://[^\s/]*@", re.IGNORECASE)


class Source(NamedTuple):
    file: str
    text: str
    values: Mapping[str, str]

    def read(self) -> BrokerConfig:
        return parse_config(*self)


class Patch(NamedTuple):
    diff: str
    by_hand: tuple[str, ...]
    """What is still wrong once it is applied."""


def patch(sources: Sequence[Source]) -> Patch:
    mended, fixes = list(sources), _fixes(sources)
    for rule, (number, source) in itertools.product(_MENDED_BY_SETTINGS, enumerate(sources)):
        if fix := fixes.get((source.file, rule)):
            trial = [*mended[:number], _carried_out(mended[number], fix), *mended[number + 1 :]]
            if (source.file, rule) not in (left_by_it := _fixes(trial)):
                mended, fixes = trial, left_by_it
    nameless = _share_a_name([each.read() for each in mended])
    mended = [_with_the_notes_heeded(each, number * nameless) for number, each in enumerate(mended, 1)]
    left = lint([each.read() for each in mended]).findings
    by_hand = [f"{each.file}: {each.message} {each.fix}" for each in left]
    if nameless and len(sources) == 1:
        by_hand.append("In every other node's file, give leaseHolderId another value.")
    return Patch("".join(map(_diff, sources, mended)), tuple(by_hand))


def _fixes(sources: Sequence[Source]) -> dict[tuple[str, str], str]:
    return {(each.file, each.rule): each.fix for each in lint([each.read() for each in sources]).findings}


def _carried_out(source: Source, fix: str) -> Source:
    draft = Draft(source.file, source.text)
    for step in _STEP.finditer(fix):
        if step["name"]:
            draft.set(step["tag"], step["name"], step["value"])
        elif step["xml"]:
            draft.put(step["xml"], step["parent"])
        for name in filter(None, (step["gone"], step["also"])):
            draft.remove(name, step["owner"])
    return source._replace(text=draft.text)


def _share_a_name(configs: Sequence[BrokerConfig]) -> bool:
    """One file stands for every node, unless it has a name that is meant to be each one's own."""
    holders = [locker.holder for each in configs for _, locker, _ in leases.leases_in_sight(each)]
    names = [each.value.casefold() for each in holders if each.known and each.value != HOST_NAME]
    if len(configs) == 1:
        return bool(names) and holders[0].name != "leaseHolderId"
    return len(set(names)) < len(names)


def _with_the_notes_heeded(source: Source, holder: int) -> Source:
    draft, config = Draft(source.file, source.text), source.read()
    if holder:
        draft.set("lease-database-locker", "leaseHolderId", f"node-{holder}")
    if leases.resumes_after_an_outage(config):
        draft.set(config.handler.value.kind.value, "stopStartConnectors", "false")
    for locking, locker, database in leases.leases_in_sight(config):
        if database.socket_timeout == 0 and (option := leases.sound_timeout(locking, locker, database)):
            draft.add_to_urls(option)
    return source._replace(text=draft.text)


def _diff(old: Source, new: Source) -> str:
    """With fewer lines around a change, if they would show a password."""
    diffs = ["".join(_diff_lines(old, new, context)) for context in (2, 1, 0)]
    return next(itertools.filterfalse(_MAY_BE_SECRET.search, diffs), diffs[-1])


def _diff_lines(old: Source, new: Source, context: int) -> Iterator[str]:
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", each.text) for each in (old, new))
    for line in difflib.unified_diff(before, after, old.file, new.file, n=context):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
