import re

from support.report_runs import at, failover, run_of


def reaches(report, folder, *partitions):
    lines = [*failover(lost=True), {"ts": at(0.1), "event": "node_start", "node": "C", "settings": {}}]
    for node, since, until, cut in partitions:
        about = {"fault": "partition", "node": node}
        lines.append({"ts": at(since), "event": "fault", "cut": cut, **about})
        lines += [{"ts": at(until), "event": "heal", **about}] if until else []
    report(run_of(folder, sorted(lines, key=lambda line: line["ts"])))
    whole_picture = (folder / "report.html").read_text().partition("Close-up")[0]
    return list(dict.fromkeys(re.findall(r'class="reach"><title>(.*?)<', whole_picture)))


def test_a_bridge_is_not_touched(report, tmp_path):
    assert reaches(report, tmp_path, ("A", 2, 5, [["A", "B"], ["B", "A"]])) == ["A reaches C", "B reaches C"]


def test_partitions_add_up_and_one_that_never_healed_lasts(report, tmp_path):
    assert reaches(report, tmp_path, ("A", 2, 5, [["A", "B"]]), ("C", 3, None, [["A", "C"]]))[:3] == [
        "A reaches C; hears B, C",
        "A reaches no one; hears B, C",
        "A reaches B; hears B, C",
    ]


def test_an_edited_cut_is_passed_over(report, tmp_path):
    assert reaches(report, tmp_path, ("A", 2, 5, [1, ["A"], ["C", "B"]]), ("B", 6, 7, "all")) == [
        "B reaches A, C; hears A",
        "C reaches A; hears A, B",
    ]
