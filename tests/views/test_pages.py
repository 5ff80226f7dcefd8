"""The pages, in a real browser."""

from dataclasses import replace

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from tests.views.browser import chromium, set_screen
from tests.views.runs import failed, known, make_run, passed, save, without_findings
from tfconform.diff import compare
from tfconform.diff.showing import write_diff
from tfconform.results import Outcome
from tfconform.views import write_report
from tfconform.views.collection import write_collection

pytestmark = pytest.mark.rig

MARKUP = "</pre></script>\"'`><img src=x onerror=window.ran=1>`<script>window.ran=1</script>{{7*7}}"
CHECKS = "#checks [data-item]"


def sample(version="2.21.0"):
    run = make_run(
        failed("audit.names.case_collisions", "include/Util.h", message="collides with include/util.h"),
        known("capi.dlpack.export", "string"),
        passed("capi.matmul.inner_size[CPU-async mode]"),
        without_findings("capi.matmul.inner_size[GPU]", Outcome.SKIPPED, "no GPU"),
        failed("ops.values.unary", "Exp float32"),
        exported=["TF_Version", "TF_NewServer"],
        target={"version": version},
        function_headers={"TF_Version": "c_api.h", "TF_NewServer": "c_api.h"},
        uncalled={"TF_NewServer": "It listens on every interface."},
    )
    run.coverage["functions"]["called"] = ["TF_Version"]
    run.coverage["ops"] = {"registered": ["Abs", "Exp", "Send"], "values": ["Abs", "Exp"]}
    return run


def earlier():
    run = sample("2.20.0")
    run.results[0] = passed(run.results[0].id)
    run.coverage["functions"]["exported"].append("TF_AssignVariable")
    run.coverage["functions"]["exported"].remove("TF_NewServer")
    return run


def hostile():
    result = replace(
        failed(f"audit.a.b[{MARKUP}]", MARKUP, message=f"{MARKUP}\udc80\0"),
        **dict.fromkeys(["title", "explanation", "stderr"], MARKUP),
    )
    target = dict.fromkeys(["name", "version", "platform", "origin"], MARKUP)
    run = make_run(result, known("capi.a.b", MARKUP), exported=[MARKUP], target=target)
    run.facts, run.notes = {MARKUP: {MARKUP: [MARKUP]}}, [MARKUP]
    run.build = {"log": "javascript:window.ran=1", "artifact": "//example.invalid/x", MARKUP: MARKUP}
    run.defects = {"abort": {"reason": MARKUP, "link": "javascript:window.ran=1"}}
    return run


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("site")
    for name, old, new in [("plain", earlier(), sample()), ("hostile", earlier(), hostile())]:
        write_report(new, root / name / "run")
        write_diff(compare(old, new), root / name / "diff", {})
        write_collection([save(old, root / name / "old"), root / name / "run"], root / name / "overview")
    return root


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture
def page(browser, site):
    class Page:
        def open(self, name, fragment="", width=1280, scheme="light"):
            set_screen(browser, width, scheme=scheme)
            browser.get("about:blank")
            browser.get((site / name / "index.html").as_uri() + fragment)

        def find(self, selector):
            return browser.find_element("css selector", selector)

        def shown(self, selector):
            return browser.execute_script(
                "return [...document.querySelectorAll(arguments[0])]"
                ".filter((each) => each.checkVisibility()).map((each) => each.innerText.trim())",
                selector,
            )

        def choose(self, name, value):
            Select(self.find(f"select[name={name}]")).select_by_visible_text(value)

        def wait_for(self, condition):
            WebDriverWait(browser, 60, poll_frequency=0.05).until(lambda _: condition())

    yield Page()
    assert browser.get_log("browser") == []  # no script error, and no request that the policy blocked


def test_the_first_screen_has_the_verdict_the_news_and_the_artifact(page):
    page.open("plain/run")
    assert "FAIL" in page.find("h1").text
    cards = page.find(".cards")
    assert cards.rect["y"] + cards.rect["height"] < 800
    for text in ("The op Exp", "250.0 MB", "ab" * 32, "my.whl"):
        assert text in cards.text


def test_search_by_keyboard_reaches_evidence_and_folded_tables(page, browser):
    page.open("plain/run")
    ActionChains(browser).send_keys("/", "UTIL.h collides").perform()
    assert page.shown("pre") == ["include/Util.h: collides with include/util.h"]
    assert page.shown(f"{CHECKS} a") == ["audit.names.case_collisions"]
    page.find("[type=search]").send_keys(" nonsense")
    assert page.find("output").text == "Nothing matches"
    ActionChains(browser).send_keys(Keys.TAB * 3, Keys.ENTER).perform()  # Reset
    page.wait_for(lambda: len(page.shown(CHECKS)) == 5)


def test_filters_combine(page):
    page.open("plain/run")
    page.choose("group", "capi")
    assert len(page.shown(CHECKS)) == 3
    page.choose("outcome", "skipped")
    assert page.shown(f"{CHECKS} a") == ["capi.matmul.inner_size[GPU]"]
    assert page.shown(".cause") == []


@pytest.mark.parametrize(
    ("fragment", "text"),
    [("#capi.matmul.inner_size[CPU-async%20mode]", "It holds."), ("#capi.dlpack.export", "string: SIGABRT")],
)
def test_a_link_opens_a_single_check(page, fragment, text):
    page.open("plain/run", fragment)
    assert text in page.shown(":target")[0]


def test_a_link_leads_past_a_filter(page):
    page.open("plain/run")
    page.choose("group", "audit")
    page.find(".cards a[href='#fault-2']").click()
    page.wait_for(lambda: "Exp float32" in "".join(page.shown(":target")))


def test_coverage_gives_reasons_and_the_op_table_links_to_evidence(page):
    page.open("plain/run", "#coverage")
    page.find(".coverage summary").click()
    assert "1 of 2\nNot called: It listens on every interface.\nTF_NewServer" in page.find(".coverage").text
    page.find("#ops summary").click()
    assert page.shown("#ops td:first-child") == ["✓ passed", "✕ failed", "not checked"]
    page.find("#ops a").click()
    page.wait_for(lambda: "-k ops.values.unary" in "".join(page.shown(":target")))


def test_a_diff_is_searched_and_filtered(page):
    page.open("plain/diff")
    page.choose("area", "functions")
    page.find("[type=search]").send_keys("newly")
    assert page.shown(".change") == ["TF_NewServer"]
    page.choose("impact", "breaking")
    assert page.shown(".change") == []


def test_the_matrix_shows_the_rows_that_differ_and_links_to_each_run(page):
    page.open("plain/overview")
    assert page.shown(".matrix tbody th") == ["audit.names.case_collisions"]
    assert len(page.shown("figure")) == 3
    page.find("[type=checkbox]").click()
    assert len(page.shown(".matrix tbody th")) == 5
    page.find(".matrix td.failed a").click()
    page.wait_for(lambda: "collides with" in "".join(page.shown(":target")))


@pytest.mark.parametrize("name", ["run", "diff", "overview"])
def test_text_from_a_target_stays_text(page, browser, name):
    page.open(f"hostile/{name}")
    assert MARKUP in browser.execute_script("return document.body.textContent")
    assert browser.execute_script(
        "return [window.ran, document.images.length, document.scripts.length,"
        " performance.getEntriesByType('resource').length,"
        " [...document.links].filter((link) => link.protocol !== 'file:' || link.host).length]"
    ) == [None, 0, 1, 0, 0]


@pytest.mark.parametrize("name", ["plain/run", "plain/diff", "plain/overview", "hostile/run"])
def test_a_phone_needs_no_sideways_scrolling(page, browser, name):
    page.open(name, width=360)
    assert browser.execute_script(
        "for (const each of document.querySelectorAll('details')) each.open = true;"
        "return document.documentElement.scrollWidth <= innerWidth"
    )


def test_the_page_follows_the_colour_scheme(page):
    def brightness(scheme):
        page.open("plain/run", scheme=scheme)
        return int(page.find("body").value_of_css_property("background-color")[5:].split(",")[0])

    assert brightness("dark") < 64 < 192 < brightness("light")
