"""How one broker speaks STOMP."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class StompDialect:
    """The names that STOMP leaves to each broker. The defaults are ActiveMQ's."""

    queue_prefix: str = "/queue/"
    topic_prefix: str = "/topic/"
    dead_letter_queue: str = "/queue/ActiveMQ.DLQ"
    prefetch_header: str = "activemq.prefetchSize"
    subscription_header: str = "activemq.subscriptionName"
    delay_header: str = "AMQ_SCHEDULED_DELAY"
    client_id_header: str = "client-id"
    prefetch_unit: int = 1
    """What the prefetch header counts for one message: more than 1 where it counts bytes."""
    connect_headers: Mapping[str, str] = field(default_factory=dict)
    send_headers: Mapping[str, str] = field(default_factory=dict)
    subscribe_headers: Mapping[str, str] = field(default_factory=dict)
    durable_headers: Mapping[str, str] = field(default_factory=dict)
    """Of a durable SUBSCRIBE, beside the others."""
