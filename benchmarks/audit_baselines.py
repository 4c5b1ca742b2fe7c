"""What the audit is timed against. audit_speed.py runs this as: audit_baselines.py NAME FOLDER MEMORY."""

import json
import sys

SCHEMA = {"ts": "bigint"} | dict.fromkeys(("event", "id", "dest", "node", "client"), "string")
CLASSES_QUERY = """
    WITH counted AS (
        SELECT count(*) AS events, id IS NOT NULL AS is_message,
               count(*) FILTER (event = 'send') - count(*) FILTER (event = 'send_fail') AS attempts,
               count(*) FILTER (event = 'send_ok') AS confirmed,
               count(*) FILTER (event = 'deliver') AS deliveries,
               count(*) FILTER (event = 'ack') - count(*) FILTER (event = 'ack_fail') AS acks,
               count(*) FILTER (event = 'ack_ok') AS consumed,
               greatest(attempts, confirmed) AS copies
        FROM read_json(?, columns = ?, format = 'newline_delimited') GROUP BY dest, id
    )
    SELECT CASE WHEN NOT is_message THEN NULL
                WHEN deliveries > 0 AND copies = 0 THEN 'phantom'
                WHEN consumed > copies THEN 'duplicated'
                WHEN confirmed > 0 AND deliveries = 0 THEN 'lost'
                WHEN confirmed > 0 AND consumed = 0 AND acks <= 0 THEN 'abandoned'
                WHEN deliveries > 1 THEN if(copies > 1, 'resent', 'redelivered')
                WHEN deliveries > 0 THEN if(confirmed > 0, 'ok', 'recovered')
                WHEN copies > 0 THEN 'in_doubt' ELSE 'rejected' END AS class,
           count(*), sum(events)
    FROM counted GROUP BY class
"""


def spark_floor(folder: str, memory: str, *, tuned: bool) -> dict[str, object]:
    """Start, parse every line with a fixed schema, count by event. `tuned` takes the audit's settings."""
    from onemaster.reports.audit import session

    stock = {"spark.master": "local[*]", "spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
    chosen = session.settings(None, None) if tuned else stock
    with session.spark_session(chosen | {"spark.driver.memory": memory}, None) as spark:
        events = spark.read.json(folder, ", ".join(f"{name} {kind}" for name, kind in SCHEMA.items()))
        return {"events": sum(row["count"] for row in events.groupBy("event").count().collect())}


def duckdb_classes(folder: str, memory: str) -> dict[str, object]:
    """The classes of a whole log of queues, and no more: no breakdowns, samples or checks of the input."""
    import duckdb

    connection = duckdb.connect(config={"memory_limit": f"{memory}b", "temp_directory": f"{folder}/.spill"})
    connection.execute("SET enable_progress_bar = false")
    rows = connection.execute(CLASSES_QUERY, [f"{folder}/*.jsonl", SCHEMA]).fetchall()
    return {"events": sum(row[2] for row in rows), "counts": {row[0]: row[1] for row in rows if row[0]}}


if __name__ == "__main__":
    name, folder, memory = sys.argv[1:]
    if name == "duckdb":
        print(json.dumps(duckdb_classes(folder, memory)))
    else:
        print(json.dumps(spark_floor(folder, memory, tuned=name == "tuned-floor")))
