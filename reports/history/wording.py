"""Findings and their witnesses in plain words. It works on their JSON form, which is what gets stored."""

from collections.abc import Mapping, Sequence
from typing import Any

from onemaster.reports.history.events import MICROSECONDS

Line = Mapping[str, Any]

_FINDINGS_SHOWN = 6
_ASSUMED = "the send of {id} by {client} returned, with no word from the broker"
_SENTENCES = {
    "send": "{client} began to send {id} to {node}",
    "send_ok": "{node} confirmed the send of {id}",
    "send_fail": "the send of {id} certainly failed",
    "deliver": "{node} delivered {id} to {client}",
    "ack": "{client} acknowledged {id} to {node}",
    "ack_ok": "{node} confirmed the ack of {id}",
    "ack_returned": "the ack of {id} by {client} returned, with no word from the broker",
    "rollback_reported": "{client} was told of a rollback",
    "ack_fail": "the ack of {id} certainly had no effect",
    "nack": "{client} rejected {id} to {node}",
    "nack_ok": "{node} confirmed the rejection of {id}",
    "subscribe": "{client} began to subscribe as {sub}",
    "connect": "{node} let {client} in",
    "disconnect": "the {by} closed the connection of {client} to {node}",
    "knock": "a client tried {node}: {answer}",
    "role": "{node} reported Slave={slave}",
    "node_exit": "{node} exited with code {code}",
}


class _Fields(dict[str, Any]):
    def __missing__(self, key: str) -> str:
        return f"a {key}"


def printable(text: object) -> str:
    """Ids and log lines come from outside, and must not steer the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(text))


def describe_event(line: Line, origin: int) -> str:
    def clock(ts: int) -> str:
        return f"{(ts - origin) / MICROSECONDS:.3f} s"

    if line["event"] == "expect":
        about = " or ".join(line["nodes"])
        promise = f"{line['check']} was expected of {about}, until {clock(line['until'])}"
        return f"{clock(line['since']):>10}  {printable(promise)}"
    shown = {name: str(value).lower() if isinstance(value, bool) else value for name, value in line.items()}
    sentence = _ASSUMED if line.get("assumed") is True else _SENTENCES.get(line["event"], "{event}")
    text = sentence.format_map(_Fields(shown))
    details = [f"{label} {line[key]}" for key, label in (("tx", "in"), ("conn", "connection")) if key in line]
    if type(line.get("began")) is int and line["event"] in ("send_ok", "ack_ok"):
        details.append(f"begun at {clock(line['began'])}")
    if line.get("dlq"):
        details.append("from the dead-letter queue")
    if line.get("cold"):
        details.append("after a cold restart")
    return (
        f"{clock(line['ts']):>10}  {printable(text + (' (' + ', '.join(details) + ')' if details else ''))}"
    )


def describe_findings(findings: Sequence[Line], origin: int) -> list[str]:
    """Times count from `origin`, the history's first event. Every check that failed is named."""
    first_of_each = {id(finding) for finding in {each["check"]: each for each in reversed(findings)}.values()}
    shown = [each for n, each in enumerate(findings) if n < _FINDINGS_SHOWN or id(each) in first_of_each]
    lines = []
    for finding in shown:
        lines.append(f"{finding['check']}: broken guarantee: {finding['guarantee']}.")
        lines.append(f"  {printable(finding['message'])}")
        lines.append("  Witness:")
        lines += (f"  {describe_event(event, origin)}" for event in finding["witness"])
    if hidden := len(findings) - len(shown):
        lines.append(f"and {hidden} more findings of these checks")
    return lines
