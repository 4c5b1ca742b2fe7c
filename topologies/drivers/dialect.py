"""How one broker speaks STOMP."""

from dataclasses import dataclass


@dataclass(frozen=True)
class StompDialect:
    """The names that STOMP leaves to each broker. The defaults are ActiveMQ's."""

    queue_prefix: str = "/queue/"
    topic_prefix: str = "/topic/"
    dead_letter_queue: str = "/queue/ActiveMQ.DLQ"
    prefetch_header: str = "activemq.prefetchSize"
    subscription_header: str = "activemq.subscriptionName"
    delay_header: str = "AMQ_SCHEDULED_DELAY"
