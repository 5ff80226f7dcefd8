"""env.h: files and directories, on the local disk and in ram://."""

import os
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from tfconform.binding import Api, CData, Code, Context, Owned, StatusError, ffi, text
from tfconform.worker.checking import Findings
from tfconform_checks.capi.expect import case, same
from tfconform_checks.capi.leaks import assert_no_leak
from tfconform_checks.expect import refused

CONTENT = b"some\0bytes\r\n"
GROUP = "modular_filesystem_test.Test"


def on_posix(code: Code | None) -> Code | None:
    """Windows sorts the same mistakes under other errors, so there any error will do."""
    return None if sys.platform == "win32" else code


def writable(api: Api, path: Path | str) -> Owned:
    handle = ffi.new("TF_WritableFileHandle **")
    api.checked.TF_NewWritableFile(os.fsencode(path), handle)
    return Owned(api, handle[0], api.checked.TF_CloseWritableFile)


def write(api: Api, path: Path | str, content: bytes = CONTENT) -> None:
    with writable(api, path) as file:
        api.checked.TF_AppendWritableFile(file, content, len(content))


def stat(api: Api, path: Path | str) -> CData:
    statistics = ffi.new("TF_FileStatistics *")
    api.checked.TF_FileStat(str(path), statistics)
    return statistics


def strings(api: Api, stream: CData) -> list[str]:
    """What a TF_StringStream holds, which this deletes."""
    item, found = ffi.new("char **"), []
    with Owned(api, stream, api.TF_StringStreamDone):
        while api.TF_StringStreamNext(stream, item):
            found.append(text(item[0]))
    assert not item[0], "the end of a stream must set the result to null"
    return found


def children(api: Api, path: Path | str) -> list[str]:
    return sorted(strings(api, api.checked.TF_GetChildren(str(path))))


def delete_recursively(api: Api, path: Path | str, undeleted: CData = None) -> None:
    undeleted = undeleted or ffi.new("int64_t[2]")
    api.checked.TF_DeleteRecursively(str(path), undeleted, undeleted + 1)


@pytest.fixture
def tree(tmp_path: Path) -> Path:
    """Holds `file`, `empty/` and `full/inner/file`."""
    (tmp_path / "empty").mkdir()
    (tmp_path / "full/inner").mkdir(parents=True)
    for name in ("file", "full/inner/file"):
        (tmp_path / name).write_bytes(CONTENT)
    return tmp_path


@pytest.fixture(params=["local", "ram"])
def folder(request: pytest.FixtureRequest, api: Api, tmp_path: Path) -> str:
    """A new, empty directory."""
    path = str(tmp_path / "folder") if request.param == "local" else f"ram://{uuid.uuid4()}"
    api.checked.TF_CreateDir(path)
    return path


@pytest.mark.upstream("env_test.TestDirHandling", f"{GROUP}Close")
def test_round_trip(api: Api, eager: Context, folder: str) -> None:
    """A file that was written is listed, measured and read back by an op, until it is deleted."""
    path = f"{folder}/file"
    writable(api, path).close()
    assert stat(api, path).length == 0
    with writable(api, path) as file:
        for part in (CONTENT[:5], CONTENT[5:]):
            api.checked.TF_AppendWritableFile(file, part + b"past the length", len(part))
    assert children(api, folder) == ["file"]
    assert (stat(api, path).length, stat(api, path).is_directory) == (len(CONTENT), False)
    assert stat(api, folder).is_directory
    same(eager.run("ReadFile", path), CONTENT)

    api.checked.TF_DeleteFile(path)
    assert children(api, folder) == []
    api.checked.TF_DeleteDir(folder)
    with pytest.raises(StatusError, match="NOT_FOUND"):  # ram:// gives no message
        stat(api, folder)


def test_new_file_is_truncated(api: Api, folder: str) -> None:
    """TF_NewWritableFile empties a file that exists."""
    write(api, f"{folder}/file")
    write(api, f"{folder}/file", b"ab")
    length = stat(api, f"{folder}/file").length
    assert length == 2, f"2 bytes were written over {len(CONTENT)}, and the file has {length}"


@pytest.mark.upstream("env_test.TestDirHandling")
def test_full_directory_is_kept(api: Api, folder: str) -> None:
    """TF_DeleteDir refuses a directory that is not empty."""
    write(api, f"{folder}/file")
    with refused(code=on_posix(Code.FAILED_PRECONDITION)):
        api.checked.TF_DeleteDir(folder)
    assert children(api, folder) == ["file"]


def test_changes_reach_the_disk(api: Api, tree: Path) -> None:
    """What the library creates and deletes is what the system then sees."""
    api.checked.TF_CreateDir(str(tree / "new"))
    write(api, tree / "new/näme")
    api.checked.TF_DeleteFile(str(tree / "file"))
    api.checked.TF_DeleteDir(str(tree / "empty"))
    assert sorted(path.name for path in tree.iterdir()) == ["full", "new"]
    assert (tree / "new/näme").read_bytes() == CONTENT


@pytest.mark.upstream(f"{GROUP}Stat*", f"{GROUP}GetChildren*", "env_test.TestDirHandling")
def test_disk_is_described(api: Api, tree: Path) -> None:
    """Listings give bare names, and statistics give the length, kind and time that the system has."""
    assert [children(api, tree / name) for name in (".", "empty")] == [["empty", "file", "full"], []]
    seconds = 1_600_000_000
    os.utime(tree / "file", (0, seconds))
    statistics = stat(api, tree / "file")
    assert (statistics.length, statistics.is_directory) == (len(CONTENT), False)
    assert statistics.mtime_nsec == seconds * 10**9
    assert stat(api, tree / "empty").is_directory


@pytest.mark.upstream(f"{GROUP}DeleteRecursively*")
def test_delete_recursively(api: Api, tree: Path) -> None:
    """TF_DeleteRecursively removes a tree or a file and nothing else, and counts what it could not remove."""
    for name in ("full", "file"):
        undeleted = ffi.new("int64_t[]", [9, 9])
        delete_recursively(api, tree / name, undeleted)
        assert list(undeleted) == [0, 0]
    assert [path.name for path in tree.iterdir()] == ["empty"]
    with refused(code=Code.NOT_FOUND):
        delete_recursively(api, tree / "absent", undeleted)
    assert list(undeleted) == [0, 1]


@pytest.mark.parametrize("function", ["TF_FlushWritableFile", "TF_SyncWritableFile"])
def test_flushed_before_closing(api: Api, tmp_path: Path, function: str) -> None:
    """After a flush or a sync, another reader sees what was appended."""
    with writable(api, tmp_path / "file") as file:
        api.checked.TF_AppendWritableFile(file, CONTENT, len(CONTENT))
        getattr(api.checked, function)(file)
        assert (tmp_path / "file").read_bytes() == CONTENT


def test_failed_write_is_reported(api: Api, tmp_path: Path, findings: Findings) -> None:
    """Appending, flushing, syncing and closing each report data that could not be written."""
    if sys.platform == "win32":
        pytest.skip("Windows has no named pipe in the file system to make a write fail")
    pipe, large = tmp_path / "pipe", bytes(1 << 20)
    os.mkfifo(pipe)
    endings: dict[str, Callable[[Owned], None]] = {
        "append": lambda file: api.checked.TF_AppendWritableFile(file, large, len(large)),
        "flush": api.checked.TF_FlushWritableFile,
        "sync": api.checked.TF_SyncWritableFile,
        "close": Owned.close,
    }
    for each in findings.sweep(endings):
        with each as end:
            reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
            file = writable(api, pipe)
            api.checked.TF_AppendWritableFile(file, CONTENT, len(CONTENT))
            os.close(reader)
            try:
                with refused(code=None):
                    end(file)
            finally:
                with suppress(StatusError):
                    file.close()


MISSING, WRONG_KIND, TAKEN = Code.NOT_FOUND, Code.FAILED_PRECONDITION, Code.ALREADY_EXISTS


@pytest.mark.parametrize(
    ("call", "codes"),
    [
        case("new_file", writable, {"absent/x": MISSING, "empty": WRONG_KIND}, covers=f"{GROUP}CreateFile*"),
        case(
            "create_dir",
            lambda api, path: api.checked.TF_CreateDir(path),
            {"absent/x": MISSING, "file": TAKEN, "empty": TAKEN},
            covers=f"{GROUP}CreateDir*",
        ),
        case(
            "delete_file",
            lambda api, path: api.checked.TF_DeleteFile(path),
            # POSIX lets the system choose between two errors for a directory.
            {"absent": MISSING, "empty": WRONG_KIND if sys.platform == "linux" else None},
            covers=f"{GROUP}DeleteFile*",
        ),
        case(
            "delete_dir",
            lambda api, path: api.checked.TF_DeleteDir(path),
            {"absent": MISSING, "full": WRONG_KIND, "file": WRONG_KIND},
            covers=f"{GROUP}DeleteDirectory*",
        ),
        # env.h calls for NOT_FOUND here, and the file system interface for FAILED_PRECONDITION.
        case("delete_recursively", delete_recursively, {"file/x": None}, covers=f"{GROUP}DeleteRecursively*"),
        case("stat", stat, {"absent": MISSING}, covers=f"{GROUP}Stat*"),
        case("children", children, {"absent": MISSING, "file": WRONG_KIND}, covers=f"{GROUP}GetChildren*"),
    ],
)
def test_wrong_path_is_refused(
    api: Api, tree: Path, findings: Findings, call: Callable[[Api, str], Any], codes: dict[str, Code | None]
) -> None:
    """A path that is missing, taken, of the wrong kind or below a file gets the matching code."""
    before, codes = sorted(tree.rglob("*")), {"file/x": WRONG_KIND, **codes}
    for each in findings.sweep(list(codes)):
        with each as name, refused(code=on_posix(codes[name])):
            call(api, str(tree / name))
    assert sorted(tree.rglob("*")) == before


@pytest.mark.upstream("env_test.TestDirHandling", "c_test.main")
def test_temporary_directories(api: Api) -> None:
    """There is a temporary directory, and a file can be made in it."""
    directories = strings(api, api.TF_GetLocalTempDirectories())
    assert directories
    path = Path(directories[0], f"tfconform-{uuid.uuid4()}")
    try:
        write(api, path)
        assert path.read_bytes() == CONTENT
    finally:
        path.unlink(missing_ok=True)


def test_temporary_names(api: Api, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """TF_GetTempFileName gives a new name each time, with the extension, in a directory that exists."""
    for variable in ("TEST_TMPDIR", "TMP"):
        monkeypatch.setenv(variable, str(tmp_path))  # on some systems the file is made too
    first, second = (Path(text(api.TF_GetTempFileName("ext"))) for _ in range(2))
    assert first != second
    assert first.name.endswith("ext")
    assert first.parent.is_dir()


def test_files_and_streams_are_freed(api: Api, tree: Path) -> None:
    """Closing a file and finishing with a listing free them."""
    path, listed = str(tree / "file"), str(tree)
    assert_no_leak(api, lambda: writable(api, path).close())
    assert_no_leak(api, lambda: children(api, listed))
