import shutil
import subprocess

import pytest

from tfconform.build import source as sources
from tfconform.build.source import find_source
from tfconform.errors import UserError

pytestmark = pytest.mark.usefixtures("private_cache")


def test_a_local_checkout_is_read_with_its_edits_and_left_alone(workspace):
    assert not find_source(str(workspace.path), "").edited
    workspace.write(".bazelversion", "8.0.0")
    index = (workspace.path / ".git/index").stat()
    source = find_source(str(workspace.path), "")
    assert (source.commit, source.edited) == (workspace.git("rev-parse", "HEAD"), True)
    assert source.read(".bazelversion") == "8.0.0"
    assert (workspace.path / ".git/index").stat().st_mtime_ns == index.st_mtime_ns


def test_a_folder_inside_another_repository_has_no_commit(workspace):
    assert find_source(str(workspace.path / "tensorflow"), "").commit == ""


def test_the_default_is_a_shallow_clone_of_the_pinned_tag_fetched_once(workspace, monkeypatch):
    workspace.write("marker", "tagged")
    tagged = workspace.commit()
    workspace.git("tag", "--annotate", "--message=Release", sources.PINNED_RELEASE)
    workspace.write("marker", "later")
    workspace.commit()
    monkeypatch.setattr(sources, "UPSTREAM", workspace.path.as_uri())
    assert not find_source("", "", offline=True).is_readable

    source = find_source("", "")
    source.check_out()
    assert source.commit == tagged
    assert (source.folder / "marker").read_text() == "tagged"
    assert subprocess.check_output(["git", "rev-list", "--count", "HEAD"], cwd=source.folder) == b"1\n"
    assert subprocess.check_output(["git", "describe"], cwd=source.folder, text=True).strip() == source.ref
    shutil.rmtree(workspace.path)
    assert find_source("", "") == source


def test_a_branch_is_fetched_again(workspace):
    url = workspace.path.as_uri()
    find_source(url, "master").check_out()
    (workspace.path / ".bazelignore").unlink()
    newer = workspace.commit()
    source = find_source(url, "master")
    source.check_out()
    assert source.commit == find_source(url, "").commit == newer
    assert not (source.folder / ".bazelignore").exists()


def test_a_ref_of_a_local_checkout_is_built_elsewhere(workspace):
    first = workspace.git("rev-parse", "HEAD")
    workspace.write(".bazelversion", "8.0.0")
    second = workspace.commit()
    source = find_source(str(workspace.path), "HEAD~1")
    source.check_out()
    assert (source.commit, source.read(".bazelversion")) == (first, "7.7.1\n")
    assert workspace.git("rev-parse", "HEAD") == second


def test_a_wrong_source_or_ref_is_named(workspace):
    with pytest.raises(UserError, match="is not a folder"):
        find_source(str(workspace.path / "absent"), "")
    with pytest.raises(UserError, match="no commit called '--help'"):
        find_source(str(workspace.path), "--help")
    with pytest.raises(UserError, match="Cannot fetch v9"):
        find_source(workspace.path.as_uri(), "v9")
