"""The pytest plug-in that names, describes and selects the checks."""

import inspect
import re
from collections.abc import Generator
from pathlib import Path

import pytest

from tfconform.options import CheckOptions
from tfconform.suite import Check, Lane, check_id, paths_to_collect, suite_folder

# The default depends on the CPU, and results must not.
_LIBRARY_ENVIRONMENT = {"TF_ENABLE_ONEDNN_OPTS": "0"}
_UNUSED_PLUGINS = ("cacheprovider", "doctest", "faulthandler", "junitxml", "logging", "stepwise", "unittest")


def pytest_arguments(options: CheckOptions, scratch: Path) -> list[str]:
    """Arguments that leave no room for the user's own pytest set-up."""
    suite = suite_folder()
    return [
        *("-c", str(suite / "pytest.ini"), f"--rootdir={suite}", f"--confcutdir={suite}"),
        f"--basetemp={scratch / 'tmp_path'}",
        *(f"-pno:{plugin}" for plugin in _UNUSED_PLUGINS),
        *map(str, paths_to_collect(options)),
    ]


class Selection:
    def __init__(self, options: CheckOptions) -> None:
        self._options = options
        self.items: dict[str, pytest.Item] = {}
        self.thorough_left_out = 0

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None]:
        options = self._options
        by_id = {check_id(item.nodeid): item for item in items}
        by_id = {name: item for name, item in by_id.items() if name.partition(".")[0] in options.only}
        exact = options.ids or [name for name in [options.keyword] if name in by_id]
        items[:] = [by_id[name] for name in exact if name in by_id] if exact else by_id.values()
        if options.keyword and not exact:
            for name, item in by_id.items():
                item.extra_keyword_matches.add(name)
            config.option.keyword = options.keyword
        yield
        if not (options.thorough or exact):
            matched = len(items)
            items[:] = [item for item in items if not item.get_closest_marker("thorough")]
            self.thorough_left_out = matched - len(items)
        self.items.update((check_id(item.nodeid), item) for item in items)


def describe_check(name: str, item: pytest.Item) -> Check:
    assert isinstance(item, pytest.Function)
    group = name.partition(".")[0]
    paragraphs = re.split(r"\n\s*\n", inspect.getdoc(item.function) or item.originalname)
    title, *explanation = (" ".join(paragraph.split()) for paragraph in paragraphs)
    factor = item.get_closest_marker("timeout_factor")
    return Check(
        id=name,
        group=group,
        lane=lane_of(group, item),
        title=title,
        explanation="\n\n".join(explanation),
        source=item.nodeid.partition("[")[0],
        thorough=bool(item.get_closest_marker("thorough")),
        isolated=bool(item.get_closest_marker("isolated")),
        reports_load=bool(item.get_closest_marker("reports_load")),
        timeout_factor=factor.args[0] if factor else 1,
        upstream=[behaviour for mark in item.iter_markers("upstream") for behaviour in mark.args],
    )


def lane_of(group: str, item: pytest.Item) -> Lane:
    if group in ("audit", "python"):
        return Lane(group)
    environment = dict(_LIBRARY_ENVIRONMENT)
    for mark in reversed(list(item.iter_markers("environment"))):
        environment.update(mark.kwargs)
    return Lane("library", tuple(sorted(environment.items())))
