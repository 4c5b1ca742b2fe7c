"""A run, or a comparison, as GitHub-flavoured Markdown for a job's summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from onemaster.reports.history.masking import shown
from onemaster.reports.history.wording import describe_findings
from onemaster.reports.render import overview
from onemaster.reports.render.answer import answer
from onemaster.reports.render.comparison import CHANGE_TITLES, Comparison
from onemaster.reports.render.overview import Cell
from onemaster.reports.verdicts.results import RunResults, ScenarioResult

MAX_EXPLAINED = 20
MAX_BYTES = 900_000  # GitHub drops a step's summary that is over 1 MiB

# An underscore between letters is no emphasis, and every check's name has one.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~#$@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")


def run_summary(results: RunResults) -> str:
    matrix = overview.matrix(results)
    blocks = [
        *_answer(results),
        f"## {overview.BY_VERDICT[results.verdict].sign} onemaster: {escaped(overview.headline(results))}",
        f"**{overview.tally(results)}** ({escaped(overview.subject(results))}; seed {results.seed})",
        escaped(overview.not_tested(results)),
    ]
    red = [each for each in overview.worst_first(results.scenarios) if each.red]
    for result in red[:MAX_EXPLAINED]:
        blocks += _explained(result)
    if len(red) > MAX_EXPLAINED:
        blocks.append(f"And {len(red) - MAX_EXPLAINED} more: see report.html in the run folder.")
    if matrix.rows:
        rows = ([escaped(f"{row.requirement} {row.title}"), *map(_cell, row.cells)] for row in matrix.rows)
        blocks += ["### Requirements", _table(["Requirement", *matrix.topologies], rows)]
        blocks.append("Times are median takeovers. report.html in the run folder has the timelines.")
    return _joined([*blocks, bullets(overview.remarks(results))])


def comparison_summary(comparison: Comparison) -> str:
    blocks = [
        f"## {overview.BY_VERDICT[comparison.verdict].sign} onemaster: {comparison.headline}",
        bullets(f"{run.label}: {run.folder} ({overview.subject(run.results)})" for run in comparison.runs),
        bullets(comparison.doubts),
    ]
    for kind, title in CHANGE_TITLES.items():
        if changes := comparison.of_kind(kind):
            items = (f"{each.run.label}: {overview.place(each.result)} ({each.detail})" for each in changes)
            blocks += [f"### {title}", bullets(items)]
    columns = range(len(comparison.runs))
    rows = ([escaped(overview.place(line.example)), *map(line.words, columns)] for line in comparison.lines)
    blocks += ["### Scenarios", _table(["Scenario", *(run.label for run in comparison.runs)], rows)]
    return _joined([*blocks, "Times are median takeovers, with their change from run A."])


def _answer(results: RunResults) -> Iterator[str]:
    if said := answer(results):
        yield f"## {escaped(said.headline)}"
        for part in said.parts:
            yield from (f"### {part.title}", bullets(part.items))
            yield fenced("\n".join(part.diff), "diff") if part.diff else ""


def _explained(result: ScenarioResult) -> Iterator[str]:
    standing = overview.standing(result)
    yield f"### {standing.sign} {standing.word}: {escaped(overview.place(result))}"
    if result.title:
        yield f"Requirement: {escaped(result.title)}."
    if result.findings:
        yield code_block(describe_findings(overview.news_first(result), result.origin or 0))
    for advice in result.advice:
        yield f"Setting: {escaped(advice)}"
    if result.reason:
        yield f"Note: {escaped(result.reason)}"
    if result.rerun:
        yield code_block([result.rerun])


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", shown(text))


def code_block(lines: Iterable[str]) -> str:
    return fenced("\n".join(map(shown, lines)), "text")


def fenced(body: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}{language}\n{body}\n{fence}"


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {escaped(item)}" for item in items)


def _cell(cell: Cell | None) -> str:
    if cell is None:
        return ""
    return f"{cell.standing.sign} " + (f"**{cell}**" if cell.worst.red else str(cell))


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    every = [list(map(escaped, heads)), ["---"] * len(heads), *rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in every)


def _joined(blocks: Iterable[str]) -> str:
    kept, size = [], 0
    for block in filter(None, blocks):
        size += len(block.encode()) + 2
        if size > MAX_BYTES:
            kept.append("The rest is too long for a summary: see the HTML page.")
            break
        kept.append(block)
    return "\n\n".join(kept) + "\n"
