"""A release of ActiveMQ by its number: its jars from Maven, kept in the user's cache."""

import re
from collections.abc import Callable
from pathlib import Path

from onemaster.core.errors import SetupError
from onemaster.topologies.brokers.activemq.driver.installation import OLDEST, Installation
from onemaster.topologies.system import maven, user_cache

_VERSION = re.compile(r"[0-9]{1,3}\.[0-9]{1,3}\.[0-9]{1,3}")
_TRIED = ("5.18.3", "6.1.4")
_JARS = re.compile(r"(?:bin|lib|lib/optional|lib/extra)/[^/]+\.jar")
_GROUP = "org.apache.activemq"
_MODULES = ("broker", "console", "jdbc-store", "kahadb-store", "spring", "stomp")
_LEFT_TO_THE_USER = (
    "org.springframework:spring-context",
    "org.apache.logging.log4j:log4j-core",
    "org.apache.logging.log4j:log4j-slf4j2-impl",
)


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
        try:
            user_cache.ensure_entry(self.home.name, self._put_together)
            vars(self).pop("own_jars", None)
            self.verify()
        except SetupError as error:
            raise SetupError(
                f"{self._flag}: {error}\nReleases known to work: {', '.join(_TRIED)}. "
                "Any other that you have unpacked can be given by its folder."
            ) from None

    def _put_together(self, home: Path) -> None:
        """From the official archive, or from the modules where a repository has only those."""
        try:
            maven.unpack(f"{_GROUP}:apache-activemq:{self.version}:tar.gz:bin", home, _JARS)
        except maven.NotServed:
            if self.release < (5, 18):  # their modules and their logging differ
                raise
            modules = [f"{_GROUP}:activemq-{name}:{self.version}" for name in _MODULES]
            maven.resolve(
                f"{_GROUP}:activemq-parent:{self.version}", [*modules, *_LEFT_TO_THE_USER], home / "lib"
            )
