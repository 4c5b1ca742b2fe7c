"""A node's roles, and every way from one to another."""

from enum import Enum, auto


class Role(Enum):
    WAITING = "waiting"
    RECOVERING = "recovering"
    SERVING = "serving"
    STOPPING = "stopping"


class Event(Enum):
    LOCK_WON = auto()
    RECOVERED = auto()
    TERM_ENDED = auto()
    STOP = auto()


TRANSITIONS = {
    (Role.WAITING, Event.LOCK_WON): Role.RECOVERING,
    (Role.WAITING, Event.STOP): Role.STOPPING,
    (Role.RECOVERING, Event.RECOVERED): Role.SERVING,
    (Role.RECOVERING, Event.TERM_ENDED): Role.WAITING,
    (Role.SERVING, Event.TERM_ENDED): Role.WAITING,
}
