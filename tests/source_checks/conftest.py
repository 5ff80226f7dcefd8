import shutil

import pytest

from tests.rig.building import workspace  # noqa: F401 - a fixture


@pytest.fixture
def source_checks(workspace, tfconform):  # noqa: F811
    """Run the command on the small workspace. Its `findings` map each failed check to its findings."""
    if not shutil.which("npm"):
        pytest.skip("needs npm")

    def run(*arguments, path=workspace.path):
        done = tfconform("source-checks", path, *arguments)
        results = done.results if done.out.exists() else {}
        done.outcomes = {name.rpartition(".")[2]: result["outcome"] for name, result in results.items()}
        done.findings = {
            name.rpartition(".")[2]: {each["key"]: each["message"] for each in result["findings"]}
            for name, result in results.items()
            if result["findings"]
        }
        return done

    return run
