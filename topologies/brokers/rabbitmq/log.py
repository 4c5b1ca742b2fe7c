"""What a node's log says of it. Asking with rabbitmqctl would start a second Erlang machine each time."""

import re

from onemaster.topologies.contracts.driver import PROBED_QUEUE

_UP, _DOWN = "Server startup complete", "stopped TCP listener"
_QUEUE = rf"\.{PROBED_QUEUE}' in vhost '/': "
_TURN = re.compile(
    _QUEUE
    + r"(?:\w+ -> (?P<state>\w+) in term|Promoting (?:mirror|slave)|Adding mirror on node (?P<on>\S+):)"
)


def is_up(output: str) -> bool:
    """A node that pauses in a minority stops its listener, and later starts anew in the same process."""
    return output.rfind(_UP) > output.rfind(_DOWN)


def has_started_mnesia(output: str) -> bool:
    """The banner follows it, and comes before any wait for the other nodes."""
    return " Starting RabbitMQ " in output


def leads(output: str, node: str) -> bool:
    leading = False
    for turn in _TURN.finditer(output, max(0, output.rfind(_DOWN))):
        # Of mirrors, only the leader adds one on another node.
        leading = turn["state"] == "leader" if turn["state"] else (turn["on"] or "").strip("'") != node
    return leading
