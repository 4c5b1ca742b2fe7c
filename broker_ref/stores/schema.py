"""The MySQL store's tables and its one routine."""

from onemaster.broker_ref.errors import Refusal
from onemaster.broker_ref.stores.database import Database, DatabaseError

FORMAT = 1
FENCED = 1644  # the code of an error that a routine signals

_NO_SUCH_TABLE = 1146
_ALREADY_MADE = (1050, 1304)
_NOT_ALLOWED = (1044, 1045, 1049, 1142, 1370)  # a wrong login, an unknown schema, a missing privilege

# The epoch has a row apart from the lease's, so that a renewal never waits for a write.
_DEFINITIONS = (
    "CREATE TABLE IF NOT EXISTS onemaster_fence (id INT PRIMARY KEY, epoch BIGINT NOT NULL) ENGINE=InnoDB",
    """CREATE TABLE IF NOT EXISTS onemaster_lease (
        id INT PRIMARY KEY, holder VARBINARY(255) NOT NULL, expires BIGINT NOT NULL) ENGINE=InnoDB""",
    "CREATE TABLE IF NOT EXISTS onemaster_row_lock (id INT PRIMARY KEY) ENGINE=InnoDB",
    """CREATE TABLE IF NOT EXISTS onemaster_entries (
        id BIGINT PRIMARY KEY, mailbox VARBINARY(255) NOT NULL, due BIGINT NOT NULL,
        size INT NOT NULL, payload LONGBLOB NOT NULL) ENGINE=InnoDB""",
    # Fence, write and commit are one call, so a master that is paused or cut off holds no row.
    """CREATE PROCEDURE IF NOT EXISTS onemaster_write(
        IN writer_epoch BIGINT, IN puts LONGTEXT CHARSET utf8mb4, IN removals LONGTEXT CHARSET utf8mb4)
    SQL SECURITY INVOKER
    BEGIN
        DECLARE current_epoch BIGINT;
        DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
        START TRANSACTION;
        SELECT epoch INTO current_epoch FROM onemaster_fence WHERE id = 1 LOCK IN SHARE MODE;
        IF NOT current_epoch <=> writer_epoch THEN
            SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'fenced';
        END IF;
        IF puts <> '[]' THEN
            INSERT INTO onemaster_entries (id, mailbox, due, size, payload)
            SELECT put.id, FROM_BASE64(put.mailbox), put.due, put.size, FROM_BASE64(put.payload)
            FROM JSON_TABLE(puts, '$[*]' COLUMNS (
                size INT PATH '$[0]' ERROR ON ERROR,
                payload LONGTEXT CHARSET ascii PATH '$[1]' ERROR ON ERROR,
                NESTED PATH '$[2][*]' COLUMNS (
                    id BIGINT PATH '$[0]' ERROR ON ERROR,
                    mailbox VARCHAR(340) CHARSET ascii PATH '$[1]' ERROR ON ERROR,
                    due BIGINT PATH '$[2]' ERROR ON ERROR))) AS put;
        END IF;
        IF removals <> '[]' THEN
            DELETE onemaster_entries
            FROM JSON_TABLE(removals, '$[*]' COLUMNS (id BIGINT PATH '$' ERROR ON ERROR)) AS removal
            STRAIGHT_JOIN onemaster_entries ON onemaster_entries.id = removal.id;
        END IF;
        COMMIT;
    END""",
    "CREATE TABLE IF NOT EXISTS onemaster_format (id INT PRIMARY KEY, version INT NOT NULL) ENGINE=InnoDB",
)
# The format's row comes last: whoever sees it needs no DDL, and so cannot block on a master's locks.
_FIRST_ROWS = {
    "onemaster_fence": "1, 0",
    "onemaster_lease": "1, '', 0",
    "onemaster_row_lock": "1",
    "onemaster_format": f"1, {FORMAT}",
}


def ensure_schema(database: Database) -> None:
    """Every step can be repeated, so nodes may do this at the same instant, or die half-way."""
    try:
        version = _stored_format(database) or _create(database)
    except DatabaseError as error:
        # At the start this is a mistake in the settings. Later it is an outage, to be waited out.
        if error.code in _NOT_ALLOWED and not database.schema_checked:
            raise Refusal(f"dataSource cannot be used: {error}") from None
        raise
    if version != FORMAT:
        raise Refusal(
            f"the schema {database.source.schema} has store format {version}, and this broker reads only "
            f"format {FORMAT}: use a newer onemaster"
        )
    database.schema_checked = True


def _stored_format(database: Database) -> int | None:
    try:
        rows = database.rows("SELECT version FROM onemaster_format")
    except DatabaseError as error:
        if error.code == _NO_SUCH_TABLE:
            return None
        raise
    return int(rows[0][0]) if rows else None


def _create(database: Database) -> int:
    for definition in _DEFINITIONS:
        try:
            database.execute(definition)
        except DatabaseError as error:
            if error.code not in _ALREADY_MADE:
                raise
    for table, values in _FIRST_ROWS.items():
        if not database.rows(f"SELECT id FROM {table}"):
            database.execute(f"INSERT IGNORE INTO {table} VALUES ({values})")
    return FORMAT
