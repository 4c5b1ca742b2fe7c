"""The command as a process: what it prints, where it runs, and what it leaves behind."""

import json
import os
import random
import shlex
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

import onemaster as package
from onemaster.core.waiting import wait_for
from onemaster.topologies.contracts.ports import ReservedPort, accepts_connections
from onemaster.topologies.system import java
from support.audit_histories import onemaster, random_histories, story, write_history

QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    return write_history(tmp_path_factory.mktemp("log") / "h.jsonl", random_histories(random.Random(8), 20))


def test_it_prints_only_its_answer_and_leaves_no_files(tmp_path):
    path = write_history(tmp_path / "h.jsonl", story("1") + story("2", "send_ok"))
    done = onemaster("audit", path.name, "--drained", cwd=tmp_path)
    assert (done.returncode, done.stderr, done.stdout.splitlines()[-1]) == (1, "", "FAIL: 1 lost")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["gone.jsonl"], "gone.jsonl: no such file"),
        (["/dev/null"], "not a regular file"),
        (["broken.parquet", "--conf=spark.driver.memory=lots"], "lots"),
        (["broken.parquet"], "broken.parquet"),
    ],
)
def test_bad_input_gets_one_line_and_exit_code_2(tmp_path, words, cause):
    (tmp_path / "broken.parquet").write_bytes(b"PAR1 and no more than that")
    done = onemaster("audit", *words, cwd=tmp_path)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1), done.stderr
    assert cause in done.stderr


def test_without_pyspark_it_says_how_to_get_it():
    hidden = (
        "import sys; sys.modules['pyspark'] = None; from onemaster.cli.main import main; sys.exit(main())"
    )
    done = subprocess.run(
        [sys.executable, "-c", hidden, "audit", "x"], capture_output=True, text=True, check=False
    )
    assert done.returncode == 2
    assert shlex.split(done.stderr.partition("Get them with: ")[2]) == [
        sys.executable,
        "-m",
        "pip",
        "install",
        "pyspark>=4,<4.4",
    ]


def test_a_java_home_that_is_too_old_is_passed_over(tmp_path, monkeypatch):
    fitting = java.ensure_java()
    (tmp_path / "bin").symlink_to(fitting / "bin")
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(fitting / "bin"))
    (tmp_path / "release").write_text('JAVA_VERSION="1.8.0_392"\n')
    assert java.find_java() == fitting.resolve()
    (tmp_path / "release").write_text('JAVA_VERSION="21.0.2"\n')
    assert java.find_java() == tmp_path


def children(pid):
    with suppress(OSError):
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    return []


def listening(pid):
    """The local addresses of the sockets that it listens on, as the kernel spells them."""
    own = set()
    with suppress(OSError):
        own = {os.readlink(link) for link in Path(f"/proc/{pid}/fd").iterdir()}
    tables = [path for path in map(Path, ("/proc/net/tcp", "/proc/net/tcp6")) if path.exists()]
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    return [row[1].partition(":")[0] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in own]


def has_ended(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    return True


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_spark_binds_loopback_and_ends_with_the_command(history, number, status):
    with subprocess.Popen(
        [sys.executable, "-m", "onemaster", "audit", history],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # a background job inherits it ignored
    ) as command:

        def serving():  # the gateway, the driver and the block manager
            return [(pid, bound) for pid in children(command.pid) if len(bound := listening(pid)) >= 3]

        [(jvm, addresses)] = wait_for("Spark to listen", serving, 180, every=0.05)
        command.send_signal(number)
        assert (command.stderr.read(), command.wait(120)) == (b"", status)
    assert all(address.endswith("0100007F") for address in addresses)
    wait_for("the JVM to end", lambda: has_ended(jvm), 120, every=0.1)


@contextmanager
def standalone_cluster(folder, environment):
    def daemon(name, *words):
        command = [Path(environment["SPARK_HOME"], "bin/spark-class"), f"org.apache.spark.deploy.{name}"]
        command += ["--host", "127.0.0.1", "--webui-port", "0", *words]
        log = stack.enter_context((folder / "cluster.log").open("a"))
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log, start_new_session=True)
        stack.callback(process.wait)
        stack.callback(os.killpg, process.pid, signal.SIGKILL)  # with its executors

    port = ReservedPort()
    with ExitStack() as stack:
        stack.callback(port.close)
        daemon("master.Master", "--port", str(port.address.port))
        wait_for("the master to listen", lambda: accepts_connections(port.address), 180, every=0.2)
        for name in ("one", "two"):
            daemon(
                "worker.Worker", "-c", "1", "-m", "1g", "--work-dir", folder / name, f"spark://{port.address}"
            )
        yield f"spark://{port.address}"


def test_a_cluster_of_two_workers_gives_the_same_answer(audit, history, tmp_path):
    import pyspark

    environment = os.environ | {
        "JAVA_HOME": str(java.ensure_java()),
        "SPARK_HOME": pyspark.__path__[0],
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_DIRS": str(tmp_path),
        "SPARK_DAEMON_JAVA_OPTS": f"{QUICK_JVM} -Dspark.master.rest.enabled=false",
    }
    words = [
        history,
        "--sources",
        Path(__file__).parent / "samples/text-spring-boot/sources.toml",
        "--settle=2",
    ]
    settings = {
        "spark.cores.max": 2,
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "180s",
        "spark.sql.shuffle.partitions": 4,
        "spark.executor.extraJavaOptions": QUICK_JVM,
    }
    with standalone_cluster(tmp_path, environment) as master:
        confs = [f"--conf={key}={value}" for key, value in settings.items()]
        done = onemaster("audit", *words, "--json", "--master", master, "--out", tmp_path / "out", *confs)
    assert json.loads(done.stdout or "null") == audit(*words), done.stderr
    assert "orders.in,ORD-1010,,lost," in (tmp_path / "out/messages.csv").read_text()
    for worker in ("one", "two"):
        assert any("Finished task" in log.read_text() for log in (tmp_path / worker).rglob("stderr"))


def test_spark_submit_launches_it(audit, history):
    import pyspark

    home = pyspark.__path__[0]
    environment = {"SPARK_HOME": home, "PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    command = [f"{home}/bin/spark-submit", "--master=local[2]", "--conf=spark.ui.enabled=false"]
    command += ["--driver-java-options", QUICK_JVM, Path(package.__file__).with_name("__main__.py")]
    done = subprocess.run(
        [*command, "audit", history, "--json"],
        env=os.environ | environment | {"JAVA_HOME": str(java.ensure_java())},
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    assert (done.returncode, json.loads(done.stdout or "null")) == (1, audit(history)), done.stderr[-2000:]
