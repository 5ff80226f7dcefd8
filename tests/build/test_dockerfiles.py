import subprocess

import pytest

from tests.rig.building import provided
from tfconform.resources import data_folder

pytestmark = pytest.mark.rig

PARSE = """
$faults = $null
$text = [Console]::In.ReadToEnd()
[void][System.Management.Automation.Language.Parser]::ParseInput($text, [ref]$null, [ref]$faults)
$faults | ForEach-Object Message
"""


def powershell(script, text=""):
    command = [f"{provided('RIG_POWERSHELL', 'PowerShell')}/bin/pwsh", "-NoProfile", "-Command", script]
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off", "HOME": "/tmp"}
    prefix = command[0].removesuffix("/bin/pwsh")
    environment = {**quiet, "PATH": f"{prefix}/bin:/usr/bin:/bin", "DOTNET_ROOT": f"{prefix}/lib/dotnet"}
    return subprocess.run(
        command, input=text, env=environment, capture_output=True, text=True, check=True
    ).stdout


def test_every_dockerfile_is_clean_under_hadolint():
    dockerfiles = sorted(data_folder("dockerfiles").glob("*/Dockerfile"))
    assert {"cpu", "cuda", "windows"} <= {path.parent.name for path in dockerfiles}
    done = subprocess.run(
        [provided("RIG_HADOLINT", "hadolint"), *dockerfiles], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, "")


def test_the_windows_images_powershell_parses():
    script = (data_folder("dockerfiles") / "windows/install.ps1").read_text(encoding="utf-8")
    assert powershell(PARSE, script) == ""
    assert "Missing closing" in powershell(PARSE, script + "if ($true) {")
