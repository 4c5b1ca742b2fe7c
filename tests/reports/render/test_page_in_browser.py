"""The pages as Chromium shows them."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from support.report_runs import add_scenario, failover, outcome, program, run_of, store_run

pytestmark = pytest.mark.browser

AUDIT = Path(__file__).with_name("audit_summary.json")
MARKUP = """</title></svg><img src=x onerror="document.title='x'"><script>document.title='x'</script>&lt;"""
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
LOG = """\
2026-09-21 16:13:20,200 INFO now serving
2026-09-21 16:13:25,100 WARNING woke up
2026-09-21 16:13:26,000 WARNING stepping down
"""  # two hours east of UTC


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser, report):
    """Draws and opens a page. Whatever the test, it must fetch nothing and raise no error."""
    pages, fetched, errors = [], [], []

    def open_page(*folders, **options):
        path = Path(json.loads(report(*folders, "--json")[1])["page"])
        pages.append(page := browser.new_page(**options))
        page.on("request", lambda request: request.url == path.as_uri() or fetched.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", errors.append)
        page.goto(path.as_uri())
        assert "could not be drawn" not in page.content()
        return page

    yield open_page
    for page in pages:
        page.close()
    assert (fetched, errors) == ([], [])


def seconds_of(page, selector):
    """Where a shape begins and ends, as a reader would take it from the first picture's axis."""
    picture = page.locator("figure").first
    zero, ten = (picture.get_by_text(label, exact=True).bounding_box() for label in ("0 s", "10 s"))
    left, right = (box["x"] + box["width"] / 2 for box in (zero, ten))
    box = picture.locator(selector).first.bounding_box()
    return [10 * (x - left) / (right - left) for x in (box["x"], box["x"] + box["width"])]


def test_passing_run_shows_its_matrix_roles_and_fault(visit, tmp_path):
    page = visit(run_of(tmp_path, failover()))

    expect(page.locator("h1")).to_have_text("✓ The gate is green")
    expect(page.locator("#matrix tr").last).to_have_text("LEASE-2 ✓ pass 1.50 s")
    assert page.locator(".lane .name").evaluate_all("all => all.map(e => e.firstChild.data)") == ["A", "B"]
    assert seconds_of(page, ".fault rect") == pytest.approx([2, 5], abs=0.1)
    assert seconds_of(page, ".lane:has-text('B') .master rect") == pytest.approx([3.4, 10], abs=0.1)
    assert seconds_of(page, ".takeover path") == pytest.approx([2, 3.5], abs=0.1)
    assert page.locator(".overlap, .mark").count() == 0


def test_two_masters_and_harmed_messages_are_marked_at_their_moments(visit, tmp_path):
    page = visit(run_of(tmp_path, failover(two_masters=True, lost=True, duplicated=True)))

    expect(page.locator("h1")).to_have_text("✗ The gate is red")
    expect(page.locator(".overlap text").first).to_have_text("two masters for about 2.00 s")
    assert seconds_of(page, ".overlap rect") == pytest.approx([3.5, 5.5], abs=0.1)
    for shape, moment in [(".mark:has-text('lost: m3')", 5.5), (".mark:has-text('duplicated: m1')", 9)]:
        assert sum(seconds_of(page, f"{shape} path")) / 2 == pytest.approx(moment, abs=0.1)
    for number, moment in enumerate([1, 3.5, 5.5], 1):
        pin = f".pin:has(text:text-is('{number}')) circle"
        assert sum(seconds_of(page, pin)) / 2 == pytest.approx(moment, abs=0.1)


def test_a_mark_leads_to_its_events_and_on_to_the_log_of_that_moment(visit, tmp_path):
    page = visit(run_of(tmp_path, failover(two_masters=True, lost=True), logs={"A": LOG}))
    expect(page.get_by_text("woke up")).to_be_hidden()

    page.locator(".mark").first.click()
    confirmation = page.locator(":target tr", has_text="A confirmed the send of m3")
    expect(confirmation).to_be_visible()

    confirmation.get_by_role("link").click()
    expect(page.locator(":target")).to_have_text("2026-09-21 16:13:25,100 WARNING woke up")
    expect(page.locator(":target")).to_be_in_viewport()


def test_a_cell_opens_its_worst_scenario(visit, tmp_path):
    results = [add_scenario(tmp_path, failover(), requirement=id) for id in ("DB-1", "DB-2")]
    page = visit(store_run(tmp_path, *results, outcome("pass", name="good"), outcome("skipped", name="left")))

    page.locator("#matrix tr", has_text="DB-2").get_by_role("link").click()
    expect(page.locator(":target figure")).to_be_visible()
    page.locator("#matrix tr", has_text="FAIL-1").get_by_role("link", name="skipped 1/2").click()
    expect(page.locator(":target summary")).to_contain_text("left")


def test_markup_appears_as_text(visit, tmp_path):
    lines = failover(two_masters=True, lost=True, dest=f"d{MARKUP}", prefix=f"i{MARKUP}", nodes=[MARKUP, "B"])
    result = add_scenario(tmp_path / "b", lines, name=f"n{MARKUP}", logs={"B": f"l{MARKUP}\n"})
    runs = store_run(tmp_path / "a", outcome("pass")), store_run(tmp_path / "b", result, mutant=f"m{MARKUP}")

    for page in visit(runs[1]), visit(*runs):
        text = page.locator("body").text_content()
        assert [letter for letter in "dinlm" if letter + MARKUP not in text] == []
        assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
        assert page.title().startswith("onemaster")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_text_stands_out_from_the_page(visit, tmp_path, scheme):
    failed = add_scenario(tmp_path, failover(two_masters=True, lost=True))
    others = [outcome(verdict, name=verdict, reason="why") for verdict in ("pass", "skipped", "inconclusive")]
    page = visit(store_run(tmp_path, failed, *others), color_scheme=scheme)

    def luminance(colour):
        channels = [int(each) / 255 for each in colour.removeprefix("rgb(").removesuffix(")").split(",")]
        linear = [each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    paper = luminance(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    inks = page.locator("h1, p, a, small, .standing, text:not(.master text, .pin text)").evaluate_all(
        "all => all.map(e => getComputedStyle(e)[e.tagName === 'text' ? 'fill' : 'color'])"
    )
    assert (paper > 0.5) == (scheme == "light")
    assert min(max(paper / ink, ink / paper) for ink in map(luminance, inks)) >= 4.5  # WCAG AA


def test_comparison_draws_the_new_failure(visit, tmp_path):
    page = visit(run_of(tmp_path / "a", failover()), run_of(tmp_path / "b", failover(two_masters=True)))

    expect(page.locator("h1")).to_have_text("✗ 1 new failure")
    page.locator("#new_failure a").click()
    expect(page.locator(":target .overlap").first).to_be_visible()


def test_audit_shows_loss_beside_the_change_of_master(visit, tmp_path):
    (tmp_path / "summary.json").write_text(
        AUDIT.read_text().replace("/queue/orders", json.dumps(MARKUP)[1:-1])
    )
    page = visit(tmp_path)

    expect(page.locator("h1")).to_have_text("✗ The audit fails")
    change = page.locator(".fault rect").first.bounding_box()
    loss = page.locator("a[href='#class-lost'] rect").first
    assert loss.bounding_box()["x"] == pytest.approx(change["x"], abs=40)
    loss.click()
    expect(page.locator(":target")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0
