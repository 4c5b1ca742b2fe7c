"""Writes a report's files: a page, and a Markdown summary beside it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from onemaster.core.errors import SetupError
from onemaster.reports.render import markdown
from onemaster.reports.render.answer import DIFF_FILE
from onemaster.reports.render.comparison import Comparison
from onemaster.reports.render.html import pages
from onemaster.reports.verdicts.folders import replace_file
from onemaster.reports.verdicts.results import RunResults

PAGE_FILE = "report.html"
SUMMARY_FILE = "summary.md"
COMPARISON_PAGE_FILE = "comparison.html"
COMPARISON_SUMMARY_FILE = "comparison.md"


def publish_run(results: RunResults, folder: Path, out: Path) -> Path:
    """Like the others, it returns the page's path. The summary comes first, since less can go wrong in it."""
    _write(out / SUMMARY_FILE, lambda: markdown.run_summary(results))
    if results.own_config and (diff := results.own_config.diff):
        _write(out / DIFF_FILE, lambda: diff)
    return _write(out / PAGE_FILE, lambda: pages.run_page(results, folder, out))


def publish_comparison(comparison: Comparison, out: Path) -> Path:
    _write(out / COMPARISON_SUMMARY_FILE, lambda: markdown.comparison_summary(comparison))
    return _write(out / COMPARISON_PAGE_FILE, lambda: pages.comparison_page(comparison, out))


def publish_audit(summary: Mapping[str, Any], out: Path) -> Path:
    return _write(out / PAGE_FILE, lambda: pages.audit_page(summary))


def _write(path: Path, make: Callable[[], str]) -> Path:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, make().encode())
    except OSError as error:
        raise SetupError(f"cannot write {path}: {error.strerror}") from error
    return path
