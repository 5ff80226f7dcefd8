# escape=`

# Builds TensorFlow for Windows with clang-cl (--config=win_clang). It needs an engine that runs Windows containers.
ARG BASE_IMAGE=mcr.microsoft.com/windows/servercore:ltsc2022
FROM ${BASE_IMAGE}

SHELL ["powershell", "-NoProfile", "-ExecutionPolicy", "Bypass", "-Command"]

COPY install.ps1 C:/setup/
RUN C:/setup/install.ps1

ENV BAZEL_LLVM="C:\tools\LLVM" `
    BAZEL_SH="C:\tools\msys64\usr\bin\bash.exe" `
    BAZEL_VC="C:\tools\BuildTools\VC"
