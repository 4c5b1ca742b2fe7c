"""Fills the templates. Every text passes through `shown`, and is then escaped."""

import base64
import hashlib
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from onemaster.reports.history.classes import VIOLATIONS
from onemaster.reports.history.masking import shown
from onemaster.reports.render import comparison as comparing
from onemaster.reports.render import overview
from onemaster.reports.render.answer import answer
from onemaster.reports.render.html import audit, axis
from onemaster.reports.render.html.scenario import ScenarioView, link
from onemaster.reports.verdicts.results import RunResults, ScenarioResult

DETAIL_BYTES = 4_000_000
"""What a page spends on scenarios in full. The worst come first; those that do not fit get a line each."""

_TEMPLATES = Path(__file__).with_name("templates")
_OPEN_AT_FIRST = 3


def run_page(results: RunResults, folder: Path, page_folder: Path) -> str:
    ordered = overview.worst_first(results.scenarios)
    anchors = {id(result): f"s{number}" for number, result in enumerate(ordered, 1)}
    return _render(
        "run.html",
        results=results,
        answer=answer(results),
        red=[each for each in ordered if each.red],
        matrix=overview.matrix(results),
        anchor_of=lambda result: anchors[id(result)],
        sections=_sections(((each, folder, anchors[id(each)]) for each in ordered), page_folder),
    )


def comparison_page(comparison: comparing.Comparison, page_folder: Path) -> str:
    drawn = comparison.of_kind(comparing.NEW_FAILURE)
    anchors = {id(change): f"s{number}" for number, change in enumerate(drawn, 1)}
    return _render(
        "comparison.html",
        comparison=comparison,
        titles=comparing.CHANGE_TITLES,
        anchor_of=lambda change: anchors.get(id(change)),
        sections=_sections(
            ((each.result, each.run.folder, anchors[id(each)]) for each in drawn), page_folder
        ),
    )


def audit_page(summary: Mapping[str, Any]) -> str:
    checked = audit.checked_summary(summary, audit.AUDIT_FILE)
    return _render("audit.html", summary=checked, chart=audit.chart(checked), moment=audit.moment)


def timeline_picture(view: ScenarioView) -> str | None:
    """An SVG file of its own."""
    return _render("timeline_file.html", view=view) if view.timeline else None


def _sections(scenarios: Iterable[tuple[ScenarioResult, Path, str]], page_folder: Path) -> list[Markup]:
    sections, left = [], DETAIL_BYTES
    for number, (result, folder, anchor) in enumerate(scenarios):
        view = ScenarioView(result, folder, anchor)
        opened = number == 0 or (number < _OPEN_AT_FIRST and result.red)
        context = {"view": view, "opened": opened, "link": lambda path: link(path, page_folder)}
        section, trouble = None, "Not drawn, to keep this page small."
        try:
            section = _render("scenario.html", **context) if left > 0 else None
        except Exception as error:  # one odd history must not cost the whole page
            trouble = f"It could not be drawn: {error!r}."
        if section and (left := left - len(section.encode())) < 0:
            section = None
        sections.append(Markup(section or _render("scenario_brief.html", trouble=trouble, **context)))
    return sections


def _render(template: str, **context: object) -> str:
    return _environment().get_template(template).render(context)


def _finalize(value: object) -> object:
    return value if isinstance(value, Markup | int | float) else shown(value)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_finalize,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    script = (_TEMPLATES / "reveal.js").read_text("utf-8")
    environment.globals.update(
        overview=overview,
        axis=axis,
        VIOLATIONS=VIOLATIONS,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    environment.filters["grouped"] = "{:,}".format
    return environment
