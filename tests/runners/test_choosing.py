import pytest

from tests.support.packages import ENTRY, make_wheel
from tests.support.suites import make_suite
from tfconform.platforms import Platform
from tfconform.runners.exits import describe_windows_exit
from tfconform.runners.qemu import QemuRunner
from tfconform.runners.wine import WineRunner


@pytest.mark.skipif(Platform.host() != Platform("linux", "x86_64"), reason="the hints depend on the host")
@pytest.mark.parametrize(
    ("platform", "flags", "hint"),
    [
        ("manylinux_2_27_aarch64", [], "--run-in qemu"),
        ("macosx_12_0_arm64", [], "on a macos-arm64 machine"),
        ("win_amd64", ["--run-in", "wine"], "apt-get install --no-install-recommends wine"),
        ("manylinux_2_27_aarch64", ["--run-in", "qemu"], "apt-get install qemu-user"),
        ("manylinux_2_27_aarch64", ["--run-in", "wine"], "Wine runs windows-x86_64"),
        ("linux_x86_64", ["--image", "fedora"], "Add --run-in docker"),
    ],
)
def test_what_cannot_run_says_what_would(tfconform, tmp_path, private_cache, platform, flags, hint):
    env = {**make_suite(tmp_path / "suite", capi="def test_a(): pass"), "PATH": str(tmp_path)}
    done = tfconform("check", make_wheel(tmp_path, {ENTRY: "stub"}, platform=platform), *flags, env=env)
    assert (done.status, hint in done.output) == (2, True), done.output


def test_windows_exception_codes_are_named():
    assert (
        describe_windows_exit(-1073741819)
        == describe_windows_exit(0xC0000005)
        == WineRunner().describe_exit(5)
    )
    assert "SIGSEGV" in describe_windows_exit(0xC0000005)
    assert describe_windows_exit(0xC0000135) == "exception 0xc0000135"
    assert describe_windows_exit(1) == "exit with status 1"


def test_an_emulators_fault_is_told_from_the_targets():
    unimplemented = "wine: Call from 0 to unimplemented function ucrtbase.dll.crealf, aborting"
    assert WineRunner().own_fault(f"log\n{unimplemented}\n") == unimplemented
    assert not WineRunner().own_fault("wine: Unhandled page fault on read access to 0")
    assert QemuRunner().own_fault("qemu-aarch64: QEMU internal SIGSEGV {code=MAPERR, addr=0x20}")
    assert not QemuRunner().own_fault("qemu: uncaught target signal 11 (Segmentation fault) - core dumped")
