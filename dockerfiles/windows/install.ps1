<#
.SYNOPSIS
Installs the pinned build tools under C:\tools.

.NOTES
The checksums of Visual Studio, LLVM, Python and Bazelisk are those in the microsoft/winget-pkgs manifests.
#>

$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
$RebootRequired = 3010

function Get-Checked([string]$Url, [string]$Sha256) {
    $file = Join-Path $env:TEMP ($Url -split '/')[-1]
    Invoke-WebRequest -UseBasicParsing -Uri $Url -OutFile $file
    $found = (Get-FileHash -Algorithm SHA256 $file).Hash
    if ($found -ne $Sha256) {
        throw "$Url has the SHA-256 $found, not $Sha256."
    }
    $file
}

function Invoke-Installer([string]$Url, [string]$Sha256, [string[]]$Arguments) {
    $installer = Get-Checked $Url $Sha256
    $status = (Start-Process -FilePath $installer -ArgumentList $Arguments -Wait -PassThru).ExitCode
    if ($status -notin 0, $RebootRequired) {
        throw "$installer ended with status $status."
    }
    Remove-Item $installer
}

function Invoke-Msys([string]$Command) {
    & C:\tools\msys64\usr\bin\bash.exe -lc $Command
    if ($LASTEXITCODE) {
        throw "'$Command' ended with status $LASTEXITCODE."
    }
}

function Add-Path([string]$Folder) {
    $path = [Environment]::GetEnvironmentVariable('PATH', 'Machine')
    [Environment]::SetEnvironmentVariable('PATH', "$path;$Folder", 'Machine')
}

function Install-VisualStudio {
    # Build Tools 17.12.3. Its MSVC, 14.42, is the one that TensorFlow's own Windows toolchain names.
    $sha256 = '7ac48e8cb57727da6cfc0e98d6262b92bd8fd0e603da5d9ae0df3ac5c4a238b8'
    $url = "https://download.visualstudio.microsoft.com/download/pr/f2819554-a618-400d-bced-774bb5379965/$sha256/vs_BuildTools.exe"
    Invoke-Installer $url $sha256 @(
        '--quiet', '--wait', '--norestart', '--nocache', '--installPath', 'C:\tools\BuildTools',
        '--add', 'Microsoft.VisualStudio.Workload.VCTools',
        '--add', 'Microsoft.VisualStudio.Component.VC.Tools.x86.x64',
        '--add', 'Microsoft.VisualStudio.Component.Windows11SDK.22621'
    )
}

function Install-Llvm {
    $url = 'https://github.com/llvm/llvm-project/releases/download/llvmorg-18.1.8/LLVM-18.1.8-win64.exe'
    Invoke-Installer $url '94af030060d88cc17e9f00ef1663ebdc1126b35e16bebdfa1e807984b70abd8f' @('/S', '/D=C:\tools\LLVM')
    Add-Path C:\tools\LLVM\bin
}

function Install-Msys2 {
    $url = 'https://github.com/msys2/msys2-installer/releases/download/2024-07-27/msys2-base-x86_64-20240727.sfx.exe'
    Invoke-Installer $url '587b86c7e2b7e77d133a4422d4c9b0ae68312442b905277ea3d4ccd0e75cbdea' @('-y', '-oC:\tools\')
    # The first login makes pacman's keyring. MSYS2 is a rolling release, so its packages are checked by
    # signature, not pinned. The first upgrade replaces the runtime and ends its own shell.
    Invoke-Msys 'true'
    & C:\tools\msys64\usr\bin\bash.exe -lc 'pacman --noconfirm -Syuu'
    Invoke-Msys 'pacman --noconfirm -Syuu'
    Invoke-Msys 'pacman --noconfirm -S --needed git patch unzip zip'
    Add-Path C:\tools\msys64\usr\bin
}

function Install-Python {
    # For Bazel's own scripts. The wheel's Python is one that Bazel downloads.
    $url = 'https://www.python.org/ftp/python/3.12.10/python-3.12.10-amd64.exe'
    Invoke-Installer $url '67b5635e80ea51072b87941312d00ec8927c4db9ba18938f7ad2d27b328b95fb' @(
        '/quiet', 'InstallAllUsers=1', 'PrependPath=1', 'Include_test=0', 'TargetDir=C:\tools\Python'
    )
    Copy-Item C:\tools\Python\python.exe C:\tools\Python\python3.exe
}

function Install-Bazelisk {
    $url = 'https://github.com/bazelbuild/bazelisk/releases/download/v1.28.1/bazelisk-windows-amd64.exe'
    $file = Get-Checked $url 'b9d65a1f7c2d7af885a96a4fd5aa36b40fb41816d30944390569eef908bdc954'
    New-Item -ItemType Directory C:\tools\bazel | Out-Null
    Move-Item $file C:\tools\bazel\bazel.exe
    Add-Path C:\tools\bazel
    # Bazel's output tree has paths longer than 260 characters.
    Set-ItemProperty 'HKLM:\SYSTEM\CurrentControlSet\Control\FileSystem' LongPathsEnabled 1
}

Install-VisualStudio
Install-Llvm
Install-Msys2
Install-Python
Install-Bazelisk
