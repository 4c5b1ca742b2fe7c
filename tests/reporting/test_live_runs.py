"""Real runs of pytest on real clusters, and what each leaves behind."""

import json
import os
import re
import signal
import subprocess
from xml.etree import ElementTree

import pytest

from onemaster.topologies.waiting import wait_for
from support.report_runs import program
from support.suite_runs import SUITES, environment, pytest_command, run_pytest, write_scenarios

PASSWORD = "correct-horse battery"
PURE = "--topology=pure-master-slave"

# The reference broker prints no password, so these scenarios write one into its log, as another might.
OF_EVERY_KIND = f"""
    @pytest.fixture
    def careless(cluster, traffic, onemaster_performance):
        cluster.configure(userName="replicator", password={PASSWORD!r})
        yield
        with (onemaster_performance.folder / "broker-1.log").open("a") as log:
            log.write("logging in with {PASSWORD}\\n")

    def phantom(performance, traffic):
        traffic.await_receipts(5)
        dest = "/queue/" + performance.recorder.scope
        performance.recorder.record("deliver", id="<ghost>", dest=dest, node="broker-1")
        traffic.drain().assert_holds(no_phantoms)

    @requirement("FAIL-1")
    def test_holds(cluster, traffic, careless):
        old = cluster.await_master()
        old.kill()
        cluster.await_master(other_than=old)
        traffic.drain().assert_holds(no_loss)

    @requirement("MSG-1")
    def test_violates(traffic, onemaster_performance):
        phantom(onemaster_performance, traffic)

    @requirement("MSG-2")
    def test_violates_as_expected(traffic, onemaster_performance):
        phantom(onemaster_performance, traffic)

    @pytest.fixture
    def unclean(careless):
        yield
        raise RuntimeError("still holding " + {PASSWORD!r})

    @requirement("MSG-3")
    def test_raises(cluster, unclean):
        raise RuntimeError("refused " + {PASSWORD!r})
"""
KNOWN = """
[[expect]]
requirement = "MSG-2"
topology = "pure-master-slave"
check = "no_phantoms"
when = "always"
reason = "planted"
"""
NEVER_ENDING = f"""
    import pathlib, threading

    @requirement("FAIL-1")
    @pytest.mark.parametrize("turn", range(4))
    def test_waits(cluster, traffic, onemaster_performance, turn):
        traffic.await_receipts(5)
        with (onemaster_performance.folder / "extra.log").open("a") as log:
            log.write("logging in with {PASSWORD}\\n")
        with cluster.nodes[1].paused():
            pathlib.Path("waiting").touch()
            threading.Event().wait()
"""
BRIEF = """
    @requirement("ROLE-2")
    @layout(nodes=1)
    def test_brief(cluster, traffic):
        traffic.await_receipts(5)
        traffic.drain().assert_holds(no_loss)
"""


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    work = tmp_path_factory.mktemp("mixed")
    (work / "known.toml").write_text(KNOWN)
    options = [PURE, "-n2", "--expectations=known.toml", "--alluredir=allure", "--junitxml=junit.xml"]
    return run_pytest(write_scenarios(work, OF_EVERY_KIND), work, *options)


def test_terminal_shows_progress_then_the_table(mixed):
    progress = re.findall(r"^\[(\d)/4\] (\w+) +(\S+)", mixed.output, re.MULTILINE)

    assert [number for number, *_ in progress] == ["1", "2", "3", "4"], mixed.output
    verdicts = {"FAIL-1": "pass", "MSG-1": "FAIL", "MSG-2": "expected", "MSG-3": "INCONCLUSIVE"}
    assert {requirement: word for _, word, requirement in progress} == verdicts
    assert re.search(r"pure-master-slave\nFAIL-1 +pass \d+\.\d\d s\nMSG-1 +FAIL\n", mixed.output)
    assert "broker-1 delivered <ghost>" in mixed.output


def test_the_page_is_whole_under_xdist_and_made_again_from_the_folder_alone(mixed, report, tmp_path):
    page = (mixed.folder / "report.html").read_text()
    subprocess.run(["cp", "-r", mixed.folder, tmp_path / "moved"], check=True)
    for name in "report.html", "summary.md":
        (tmp_path / "moved" / name).unlink()

    assert page.count('aria-label="Timeline"') == 4
    assert report(tmp_path / "moved")[0] == 1
    for name in "report.html", "summary.md":
        assert (tmp_path / "moved" / name).read_text() == (mixed.folder / name).read_text()


def test_no_password_reaches_what_is_shown(mixed):
    work = mixed.folder.parent
    files = [work / "junit.xml", *work.glob("allure/*"), *work.glob("run/*.*"), *work.glob("run/**/*.log")]

    assert [path for path in files if "horse" in path.read_text()] == []
    assert "horse" not in mixed.output
    assert "logging in with ***" in (mixed.folder / "report.html").read_text()
    assert "refused ***" in mixed.scenario("raises")["reason"]


def test_junit_carries_the_requirements(mixed):
    cases = ElementTree.parse(mixed.folder.parent / "junit.xml").iter("testcase")
    properties = [{each.get("name"): each.get("value") for each in case.iter("property")} for case in cases]

    verdicts = {each["requirement"]: each["verdict"] for each in properties}
    assert verdicts == {"FAIL-1": "pass", "MSG-1": "fail", "MSG-2": "fail", "MSG-3": "inconclusive"}


def test_allure_renders_steps_attachments_and_categories(mixed):
    work = mixed.folder.parent
    quiet = {**os.environ, "ALLURE_NO_ANALYTICS": "1"}
    subprocess.run([program("allure"), "generate", "allure", "-o", "site"], cwd=work, env=quiet, check=True)

    data = work / "site" / "data"
    cases = {case["name"].split()[0]: case for case in map(read_json, data.glob("test-cases/*.json"))}
    stage = cases["FAIL-1"]["testStage"]
    assert [step["name"] for step in stage["steps"]] == ["Fault: kill of broker-1", "Drain and judge"]
    attached = {each["name"]: data / "attachments" / each["source"] for each in stage["attachments"]}
    assert {"timeline", "history.jsonl", "broker-1.log", "broker-2.log"} <= attached.keys()
    assert "kill of broker-1" in "".join(ElementTree.parse(attached["timeline"]).getroot().itertext())
    assert '"event":"fault"' in attached["history.jsonl"].read_text()

    categories = {id: [each["name"] for each in case["extra"]["categories"]] for id, case in cases.items()}
    expected = {"MSG-1": ["Violation"], "MSG-2": ["Expected violation"], "MSG-3": ["Inconclusive"]}
    assert categories == {"FAIL-1": [], **expected}
    features = {each["name"]: each["children"] for each in read_json(data / "behaviors.json")["children"]}
    assert sorted(story["name"][:5] for story in features["MSG"]) == ["MSG-1", "MSG-2", "MSG-3"]


def read_json(path):
    return json.loads(path.read_text())


@pytest.mark.parametrize(("how", "workers"), [("SIGINT", "-n0"), ("SIGINT", "-n2"), ("SIGKILL", "-n2")])
def test_an_interrupted_run_has_a_whole_page_that_is_not_green(tmp_path, report, how, workers):
    folder = tmp_path / "run"
    settings = ["--broker-set=userName=replicator", f"--broker-set=password={PASSWORD}"]
    options = [PURE, workers, *settings, "--alluredir=allure", "--write-expectations=known.toml"]
    command = pytest_command(write_scenarios(tmp_path, NEVER_ENDING), folder, *options)
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        env=environment(),
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits SIG_IGN
    ) as pytest_run:
        try:
            wait_for("a scenario to wait", (tmp_path / "waiting").exists, 120)
            os.killpg(pytest_run.pid, getattr(signal, how))  # as the terminal does, to the whole group
            pytest_run.wait(120)
        finally:
            pytest_run.kill()

    assert (folder / "report.html").exists() == (how == "SIGINT")
    if how == "SIGKILL":
        assert report(folder)[0] == 3
    page = (folder / "report.html").read_text()
    assert "Inconclusive: the run did not finish" in page
    assert "pause of broker-2" in page
    assert "test_waits[pure-master-slave-3]" in page
    assert "horse" not in page + (folder / "results.json").read_text() + (folder / "summary.md").read_text()
    assert not (tmp_path / "known.toml").exists()
    statuses = {read_json(path)["status"] for path in tmp_path.glob("allure/*-result.json")}
    assert statuses == {"broken"} if workers == "-n0" else statuses <= {"broken"}


def test_a_file_that_xdist_could_not_collect_leaves_the_report_inconclusive(tmp_path, report):
    write_scenarios(tmp_path, BRIEF)
    (tmp_path / "test_broken.py").write_text("import nothing_of_this_name\n")

    run = run_pytest(tmp_path, tmp_path, "--topology=shared-file", "-n2")

    assert run.results["not_started"] == ["test_broken.py"], run.output
    assert report(run.folder)[0] == 3


def test_a_worker_that_dies_after_its_verdict_leaves_no_pass(tmp_path):
    dying = """
    @pytest.fixture(autouse=True)
    def dying():
        yield
        __import__("os")._exit(1)
    """
    scenarios = write_scenarios(tmp_path, BRIEF + dying)

    run = run_pytest(scenarios, tmp_path, "--topology=shared-file", "-n1", "--max-worker-restart=0")

    assert (run.scenario()["verdict"], run.scenario()["reason"]) == (
        "inconclusive",
        "the process that ran it died",
    )
    assert "The gate is green" not in run.output + (run.folder / "report.html").read_text()


def test_a_failure_to_draw_changes_no_verdict(tmp_path):
    (tmp_path / "run" / "report.html").mkdir(parents=True)

    run = run_pytest(write_scenarios(tmp_path, BRIEF), tmp_path, "--topology=shared-file", "-n0")

    assert (run.code, run.scenario()["verdict"]) == (0, "pass"), run.output
    assert "No report was drawn" in run.output


@pytest.mark.parametrize(
    ("path", "words"), [("mine.toml", "exists"), ("no/such.toml", "not a writable folder")]
)
def test_a_baselines_path_is_checked_before_anything_starts(tmp_path, path, words):
    (tmp_path / "mine.toml").write_text("mine")

    run = run_pytest(SUITES, tmp_path, "--topology=shared-file", f"--write-expectations={path}")

    assert (run.code, run.folder.exists()) == (pytest.ExitCode.USAGE_ERROR, False)
    assert words in run.output
    assert (tmp_path / "mine.toml").read_text() == "mine"


def test_a_baseline_passes_the_gate_until_a_new_bug_comes(tmp_path, report):
    def run(name, *options):
        (tmp_path / name).mkdir()
        return run_pytest(
            SUITES, tmp_path / name, "--topology=shared-file", "--requirement=FILE-1,FILE-4", *options
        )

    (tmp_path / "none.toml").write_text("format = 1\n")
    first = run("first", "--expectations=../none.toml", "--write-expectations=../known.toml")
    assert first.code == 1, first.output

    adopted = run("adopted", "--expectations=../known.toml")
    assert adopted.code == 0, adopted.output
    assert report(first.folder, adopted.folder)[0] == 0

    mutated = run("mutated", "--expectations=../known.toml", "--mutant=never-rechecks-lock-file")
    assert mutated.code == 1, mutated.output
    code, output = report(adopted.folder, mutated.folder, "--json")
    changes = {(each["requirement"], each["change"]) for each in json.loads(output)["changes"]}
    assert (code, changes) == (1, {("FILE-1", "new_failure"), ("FILE-4", "still_failing")})
