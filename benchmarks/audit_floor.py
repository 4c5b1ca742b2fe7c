"""Spark's floor: start, read an input with a fixed schema, count by event. Run as: INPUT FOLDER MEMORY."""

import json
import sys

from onemaster.reports.audit import session

FIELDS = "event string, id string, dest string, node string, client string"
NESTED = (
    "`@timestamp` timestamp, event struct<action: string>, labels struct<order_id: string, queue: string>, "
    "server struct<address: string>"
)

if __name__ == "__main__":
    shape, folder, memory = sys.argv[1:]
    stock = {"spark.master": "local[*]", "spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
    with session.spark_session(stock | {"spark.driver.memory": memory}, None) as spark:
        if shape == "text":
            events = spark.read.text(folder).selectExpr("regexp_extract(value, ' : ([a-z_]+) order') event")
        elif shape == "nested":
            events = spark.read.json(folder, NESTED).selectExpr("event.action event")
        elif shape == "csv":
            events = spark.read.csv(folder, f"ts timestamp, {FIELDS}", header=True)
        else:
            events = spark.read.json(folder, f"ts {'bigint' if shape == 'flat' else 'timestamp'}, {FIELDS}")
        print(json.dumps({"events": sum(row["count"] for row in events.groupBy("event").count().collect())}))
