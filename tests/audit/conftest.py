import argparse
import importlib.util
import os
from unittest import mock

import pytest


@pytest.fixture(scope="session", autouse=True)
def _needs_pyspark():
    if importlib.util.find_spec("pyspark") is None:
        pytest.skip("needs PySpark: pip install '.[audit]'")


@pytest.fixture(scope="session")
def spark():
    from onemaster.reports.audit import session
    from onemaster.topologies.system.java import ensure_java

    # A zone other than UTC, so that any reliance on the session's zone shows.
    settings = session.settings("local[2]", 0) | {"spark.sql.session.timeZone": "Asia/Kolkata"}
    with mock.patch.dict(os.environ), session.spark_session(settings, ensure_java()) as running:
        yield running


@pytest.fixture(scope="session")
def audit(spark):
    """The command, from its words to its summary, without a JVM of its own."""
    from onemaster.cli import audit as command

    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    return lambda *words: command.audit_on(spark, parser.parse_args(map(str, words)))


@pytest.fixture
def anomalies(audit, tmp_path_factory):
    """The summary, and the class of each message that --out holds, by (dest, id, sub)."""
    import polars as pl

    def anomalies(*words):
        out = tmp_path_factory.mktemp("out")
        summary = audit(*words, "--out", out)
        rows = pl.read_parquet(out / "messages.parquet").select("dest", "id", "sub", "class").rows()
        found = {tuple(row[:3]): row[3] for row in rows}
        assert len(found) == len(rows)
        return summary, found

    return anomalies
