from onemaster.reports.history.events import Event
from onemaster.reports.render.finding import FailedRun, finding_report
from onemaster.reports.verdicts.results import RunResults, ScenarioResult

ORIGIN = 1_767_225_600_000_000  # 2026-01-01 00:00 UTC


def at(seconds):
    return ORIGIN + seconds * 1_000_000


def report(folder, log, *, masked=True):
    (folder / "s").mkdir()
    (folder / "s/history.jsonl").touch()
    (folder / "s/broker-1.log").write_text("\n".join(log))
    witness = [{"ts": at(1800), "event": "send_ok", "id": "p-1", "node": "broker-1"}]
    finding = {
        "check": "no_loss",
        "guarantee": "Nothing is lost",
        "message": "p-1 was lost.",
        "witness": witness,
    }
    result = ScenarioResult("s", "SCHEDULE-1", "lease-db", "fail", findings=[finding], origin=ORIGIN)
    result.history, result.logs_masked = "s/history.jsonl", masked
    events = [
        Event.of(at(0), "node_start", node="broker-1", settings={"lockKeepAlivePeriod": "500"}),
        Event.of(at(600), "fault", node="broker-1", fault="pause"),
    ]
    run = FailedRun(folder, RunResults("acme", "local", 1, "2.1"), result, events)
    return finding_report(run, "no_loss", ["It is rare"], 'kind = "pause"\n', "onemaster replay x.toml")


def line(second, text):
    return f"2026-01-01 02:{second // 60:02}:{second % 60:02}.000 | {text}"


def test_it_holds_all_that_a_maintainer_needs_from_the_middle_of_a_long_log(tmp_path):
    log = [line(n, f"WARN retry {n}" if 700 < n < 900 else f"INFO tick {n};") for n in range(3600)]
    log[5], log[1000] = (
        line(5, "ERROR before any fault"),
        line(1000, "ERROR ``` password=hunter2\n\tat a.Frame"),
    )
    text = report(tmp_path, log)

    for wanted in ("acme 2.1", "lockKeepAlivePeriod=500", 'kind = "pause"', "onemaster replay x.toml"):
        assert wanted in text
    for wanted in ("broker-1 confirmed the send of p-1", "fault: pause: broker-1", "tick 600;", "tick 1801;"):
        assert wanted in text
    assert (text.count("WARN retry"), text.count("ERROR"), text.count("````")) == (1, 1, 2)
    assert not any(each in text for each in ("tick 1200;", "hunter2", "a.Frame"))


def test_a_log_with_no_times_gives_its_complaints_and_its_end(tmp_path):
    text = report(tmp_path, [*["quiet"] * 50, "ERROR in the middle", *["quiet"] * 50, "last words"])
    assert "ERROR in the middle" in text
    assert "last words" in text


def test_logs_that_were_never_masked_stay_out(tmp_path):
    assert "s3cret" not in report(tmp_path, [line(1800, "ERROR s3cret")], masked=False)
