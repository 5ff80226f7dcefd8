"""Follow Bazel's Build Event Protocol file while Bazel writes it."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

_PROGRESS = re.compile(r"^(?:\[[\d,]+ / [\d,]+\]|Loading:|Analyzing:).*", re.MULTILINE)
_CACHE_RUNNERS = ("disk cache hit", "remote cache hit")
_BOOKKEEPING_RUNNERS = ("total", "internal")


class Events:
    def __init__(self, file: Path) -> None:
        self.progress = ""
        self.bazel_version = ""
        self.outputs: list[str] = []  # relative to `execution_root`
        self.execution_root = ""
        self.actions: Counter[str] = Counter()
        self._file = file
        self._offset = 0

    def update(self) -> None:
        """Take in the whole events written since the last call."""
        if not self._file.exists():
            return
        with self._file.open("rb") as stream:
            stream.seek(self._offset)
            for line in stream:
                if line.endswith(b"\n"):
                    self._offset += len(line)
                    self._take(json.loads(line))

    def _take(self, event: dict[str, Any]) -> None:
        if lines := _PROGRESS.findall(event.get("progress", {}).get("stderr", "")):
            self.progress = lines[-1].strip()
        self.bazel_version = event.get("started", {}).get("buildToolVersion", self.bazel_version)
        self.execution_root = event.get("workspaceInfo", {}).get("localExecRoot", self.execution_root)
        for file in event.get("namedSetOfFiles", {}).get("files", ()):
            self.outputs.append("/".join([*file.get("pathPrefix", ()), file["name"]]))
        summary = event.get("buildMetrics", {}).get("actionSummary", {})
        if hits := summary.get("actionCacheStatistics", {}).get("hits"):
            self.actions["up to date"] += hits
        for runner in summary.get("runnerCount", ()):
            if runner["name"] not in _BOOKKEEPING_RUNNERS:
                self.actions[runner["name"] if runner["name"] in _CACHE_RUNNERS else "run"] += runner.get(
                    "count", 0
                )
