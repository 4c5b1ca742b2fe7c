"""A run, or a comparison, as lines for a terminal."""

from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from onemaster.reports.history.masking import shown
from onemaster.reports.history.wording import describe_findings
from onemaster.reports.render import overview
from onemaster.reports.render.answer import answer
from onemaster.reports.render.comparison import CHANGE_TITLES, NEW_FAILURE, Comparison
from onemaster.reports.render.overview import Cell, Standing
from onemaster.reports.verdicts.results import RunResults, ScenarioResult

_STYLES = {
    overview.FAILED: "bold red",
    overview.UNMET: "bold red",
    overview.INCONCLUSIVE: "bold yellow",
    overview.EXPECTED: "yellow",
    overview.SKIPPED: "dim",
    overview.PASSED: "green",
}


def as_string(lines: Sequence[Text], *, colour: bool, encoding: str | None = None) -> str:
    console = Console(force_terminal=colour, color_system="standard" if colour else None, soft_wrap=True)
    with console.capture() as captured:
        for line in lines:
            console.print(line)
    encoding = encoding or "utf-8"
    return captured.get().encode(encoding, "backslashreplace").decode(encoding)


def progress_line(result: ScenarioResult, done: int, total: int) -> Text:
    standing = overview.standing(result)
    takeover = overview.takeover([result])
    return Text.assemble(
        f"[{done:>{len(str(total))}}/{total}] ",
        _styled(f"{standing.word:<12}", standing),
        shown(f" {result.requirement:<7} {result.topology:<18}{overview.scenario_name(result)}"),
        ("" if takeover is None else f"  takeover {takeover:.2f} s", "dim"),
    )


def run_lines(results: RunResults, *, witnesses: bool) -> list[Text]:
    matrix = overview.matrix(results)
    rows = [[Text(shown(row.requirement)), *map(_cell, row.cells)] for row in matrix.rows]
    lines = [*_answer(results), *(_table(["", *matrix.topologies], rows) if rows else ())]
    if overview.takeover(results.scenarios) is not None:
        lines.append(Text("Times are median takeovers.", "dim"))
    for result in (each for each in overview.worst_first(results.scenarios) if each.red):
        lines += [Text(), *_explained(result, witnesses=witnesses)]
    return [*lines, Text(), *(Text(shown(each)) for each in overview.remarks(results))]


def verdict_line(results: RunResults) -> Text:
    return _styled(shown(overview.last_line(results)), overview.BY_VERDICT[results.verdict])


def comparison_lines(comparison: Comparison) -> list[Text]:
    lines = [
        Text(f"{run.label}: {shown(run.folder)} ({shown(overview.subject(run.results))})")
        for run in comparison.runs
    ]
    rows = [
        [
            Text(shown(line.example.requirement)),
            Text(shown(line.example.topology)),
            *(
                _styled(line.words(n), cell.standing if cell else overview.SKIPPED)
                for n, cell in enumerate(line.cells)
            ),
            Text(shown(line.example.name)),
        ]
        for line in comparison.lines
    ]
    lines += [Text(), *_table(["", "", *(run.label for run in comparison.runs), ""], rows)]
    lines.append(Text("Times are median takeovers, with their change from run A.", "dim"))
    for kind, title in reversed(CHANGE_TITLES.items()):  # the worst last, where it stays on the screen
        changes = comparison.of_kind(kind)
        lines += [Text(), Text(title, "bold")] if changes else []
        for change in changes:
            result = change.result
            place = shown(f"{result.requirement} on {result.topology}, {result.name}")
            lines.append(Text(f"  {change.run.label}: {place} ({shown(change.detail)})"))
            if kind == NEW_FAILURE:
                findings = [each for each in result.findings if each["check"] in change.checks]
                lines += (
                    Text(f"    {shown(each)}") for each in describe_findings(findings, result.origin or 0)
                )
    lines += [Text(), *(Text(shown(doubt)) for doubt in comparison.doubts)]
    return [*lines, _styled(comparison.headline, overview.BY_VERDICT[comparison.verdict])]


def _answer(results: RunResults) -> Iterator[Text]:
    if not (said := answer(results)):
        return
    yield _styled(shown(said.headline), overview.BY_VERDICT[results.verdict])
    for part in said.parts:
        yield from (Text(), Text(part.title, "bold"), *(Text(f"  - {shown(item)}") for item in part.items))
        yield from map(Text, part.diff)
    yield Text()


def _explained(result: ScenarioResult, *, witnesses: bool) -> Iterator[Text]:
    standing = overview.standing(result)
    yield Text.assemble(_styled(standing.word, standing), " ", shown(overview.place(result)))
    if not (witnesses and result.findings):
        yield Text(f"  {shown(overview.cause(result))}")
        return
    for line in describe_findings(overview.news_first(result), result.origin or 0):
        yield Text(f"  {shown(line)}")
    for advice in result.advice:
        yield Text(f"  Setting: {shown(advice)}")
    if result.reason:
        yield Text(f"  Note: {shown(result.reason)}")
    if result.rerun:
        yield Text(f"  Run it again: {shown(result.rerun)}")


def _styled(words: str, standing: Standing) -> Text:
    return Text(words, _STYLES[standing])


def _cell(cell: Cell | None) -> Text:
    return _styled(str(cell), cell.standing) if cell else Text("-", "dim")


def _table(heads: Sequence[str], rows: Sequence[Sequence[Text]]) -> Iterator[Text]:
    """Never wrapped or cut to the terminal's width, as rich's own table is: a CI log has none."""
    every = [[Text(shown(head), "bold") for head in heads], *rows]
    widths = [max(cell.cell_len for cell in column) + 2 for column in zip(*every, strict=True)]
    for row in every:
        padded = (
            Text.assemble(cell, " " * (width - cell.cell_len))
            for cell, width in zip(row, widths, strict=True)
        )
        line = Text.assemble(*padded)
        line.rstrip()
        yield line
