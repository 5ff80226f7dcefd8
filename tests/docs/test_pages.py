"""The manual agrees with the product and with itself."""

import re

import click
import pytest

from tests.docs.manual import PAGES, ROOT, blocks, commands, prose
from tfconform.check import list_checks
from tfconform.cli import main
from tfconform.known import read_defects, shipped_defects
from tfconform.options import CheckOptions
from tools.docs import pages

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
# Flags of pip, git, Bazel, Docker, compilers and the project's tools.
OTHERS_FLAGS = {"--config", "--jobs", "--network", "--help", "--cflags", "--libs"}


@pytest.fixture(scope="module")
def ids():
    return [check.id for check in list_checks(CheckOptions(thorough=True))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_generated_pages_are_current():
    stale = [path.name for path, text in pages().items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "run `nox -s docs`"


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in prose(PAGES[0])] == []


@each_page
def test_links_resolve(page):
    for file, anchor in re.findall(r"\]\((?!https:)([\w./-]*)#?([\w-]*)\)", prose(page)):
        linked = page.parent / file if file else page
        assert linked.exists()
        assert not anchor or anchor in anchors(linked)


@each_page
def test_the_checks_that_it_names_exist(page, ids):
    words = [*re.findall(r"`([^`]+)`", prose(page)), *(word for each in commands(page) for word in each)]
    named = {word.rstrip("*") for word in words if re.match(r"(audit|capi|ops|python)\.(?!h$)\w", word)}
    # The page about adding a check has an example, and the format has a place called ops.registered.
    named -= {"capi.matmul.inner_size[CPU]", "ops.registered"}
    assert [name for name in named if not any(each.startswith(name) for each in ids)] == []


@each_page
def test_the_flags_that_it_names_exist(page):
    context = click.Context(main)
    parameters = (
        each for name in main.list_commands(context) for each in main.get_command(context, name).params
    )
    flags = {flag for parameter in parameters for flag in parameter.opts}
    assert set(re.findall(r"`(--[a-z-]+)", prose(page))) - flags - OTHERS_FLAGS == set()


def test_every_known_defect_is_of_a_check(ids):
    assert [defect.checks for defect in shipped_defects() if not any(map(defect.concerns, ids))] == []


def test_a_defect_is_listed_under_its_own_check_and_not_one_that_it_also_trips():
    rows = (ROOT / "docs/defects-by-release.md").read_text(encoding="utf-8").splitlines()
    (row,) = (row for row in rows if row.startswith("| Erf(float64"))
    assert "(`ops.values.eager`)" in row


def test_the_example_record_is_valid(tmp_path, ids):
    (tmp_path / "known.yaml").write_text(blocks(ROOT / "docs/known-defects.md", "yaml")[0])
    (defect,) = read_defects(tmp_path / "known.yaml")
    assert any(map(defect.concerns, ids))
