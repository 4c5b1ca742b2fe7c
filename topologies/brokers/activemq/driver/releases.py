"""A release of ActiveMQ by its number: the jars of its official archive, kept in the user's cache."""

import re
from collections.abc import Callable
from functools import partial

from onemaster.core.errors import SetupError
from onemaster.topologies.brokers.activemq.driver.installation import OLDEST, Installation
from onemaster.topologies.system import maven, user_cache

_VERSION = re.compile(r"[0-9]{1,3}\.[0-9]{1,3}\.[0-9]{1,3}")
_TRIED = ("5.18.3", "6.1.4")
_JARS = re.compile(r"(?:bin|lib|lib/optional|lib/extra)/[^/]+\.jar")


class Release(Installation):
    """Its home is empty until `install`."""

    def __init__(self, flag: str, version: str) -> None:
        if not _VERSION.fullmatch(version):
            raise SetupError(f"{flag}: {version!r} is not a release's number, such as {_TRIED[-1]}")
        super().__init__(user_cache.cache_root() / f"activemq-release-{version}")
        self._flag, self.version = flag, version
        if self.release < OLDEST:
            raise SetupError(f"{flag}: 5.7 is the oldest that can be run, and this is {version}")

    def install(self, say: Callable[[str], None]) -> None:
        if user_cache.find_entry(self.home.name):
            return
        say(f"installing ActiveMQ {self.version} from Maven into the user's cache, once")
        archive = f"org.apache.activemq:apache-activemq:{self.version}:tar.gz:bin"
        try:
            user_cache.ensure_entry(self.home.name, partial(maven.unpack, archive, wanted=_JARS))
            vars(self).pop("own_jars", None)
            self.verify()
        except SetupError as error:
            raise SetupError(
                f"{self._flag}: {error}\nReleases known to work: {', '.join(_TRIED)}. "
                "Any other that you have unpacked can be given by its folder."
            ) from None
