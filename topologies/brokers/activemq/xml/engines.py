"""What the JDBC drivers do differently."""

import re
from dataclasses import dataclass

_SECONDS = 1000


@dataclass(frozen=True)
class Engine:
    name: str
    scheme: str
    """What follows `jdbc:` in its URLs."""
    package: str
    """What the names of its driver's classes begin with."""
    timeout_names: tuple[str, ...] = ("socketTimeout",)
    """The options that limit a read from the socket. Nothing else ends a call on a dead link."""
    timeout_unit: int = 1
    """In milliseconds."""
    ignores_case: bool = False
    """In the names of options."""
    user_is_schema: bool = False

    def timeout_option(self, milliseconds: int) -> str:
        return f"{self.timeout_names[0]}={max(1, milliseconds // self.timeout_unit)}"


UNKNOWN = Engine("a database of unknown make", "", "", timeout_names=())
MARIADB = Engine("MariaDB", "mariadb", "org.mariadb.")
MYSQL = Engine("MySQL", "mysql", "com.mysql.")
POSTGRESQL = Engine("PostgreSQL", "postgresql", "org.postgresql.", timeout_unit=_SECONDS)

# The first match counts: MariaDB's driver takes MySQL's URLs, and those of jTDS name SQL Server too.
_ENGINES = (
    MARIADB,
    MYSQL,
    POSTGRESQL,
    Engine("SQL Server or Sybase", "jtds", "net.sourceforge.jtds.", timeout_unit=_SECONDS, ignores_case=True),
    Engine("SQL Server", "sqlserver", "com.microsoft.sqlserver.", ignores_case=True),
    Engine(
        "Oracle",
        "oracle",
        "oracle.jdbc.",
        ("oracle.jdbc.ReadTimeout", "oracle.net.READ_TIMEOUT"),
        user_is_schema=True,
    ),
    Engine("Db2", "db2", "com.ibm.db2.", ("blockingReadConnectionTimeout",), _SECONDS, user_is_schema=True),
)


def engine_of(url: str, *classes: str) -> Engine:
    # A driver that wraps another puts a word of its own first, as in jdbc:aws-wrapper:postgresql:
    schemes = re.split(r"//|@", url, maxsplit=1)[0].split(":")[1:3]
    for engine in _ENGINES:
        if engine.scheme in schemes or any(each.startswith(engine.package) for each in classes):
            return engine
    return UNKNOWN
