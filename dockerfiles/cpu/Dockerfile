# Builds TensorFlow for Linux, on x86-64 or arm64.
#
# Current TensorFlow has Bazel download its compiler, sysroot and Python. The Clang here is for the
# release lines that do not, and envs/cpu.yaml names its path.
ARG BASE_IMAGE=debian:12-slim
FROM ${BASE_IMAGE}

SHELL ["/bin/bash", "-o", "pipefail", "-c"]

# Pinned to a series: Debian withdraws an exact version when it publishes a fix.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        'ca-certificates=20*' \
        'clang-19=1:19.1.*' \
        'curl=7.88.*' \
        'g++=4:12.2.*' \
        'git=1:2.39.*' \
        'lld-19=1:19.1.*' \
        'make=4.3-*' \
        'patch=2.7.*' \
        'perl=5.36.*' \
        'python-is-python3=3.11.*' \
        'python3-venv=3.11.*' \
        'unzip=6.0-*' \
        'xxd=2:9.0.*' \
        'xz-utils=5.4.*' \
        'zip=3.0-*' \
    && ln -s /usr/lib/llvm-19/bin/{clang,clang++,ld.lld} /usr/local/bin/ \
    && rm -rf /var/lib/apt/lists/*

# TensorFlow's wheel rule calls patchelf; auditwheel bundles the libraries that a wheel lacks.
COPY requirements.txt /opt/requirements.txt
RUN python3 -m venv /opt/wheel-tools \
    && /opt/wheel-tools/bin/pip install --no-cache-dir --only-binary :all: --require-hashes -r /opt/requirements.txt \
    && ln -s /opt/wheel-tools/bin/{auditwheel,patchelf} /usr/local/bin/

# Bazelisk fetches the Bazel that the checkout's .bazelversion names.
ARG BAZELISK_URL=https://github.com/bazelbuild/bazelisk/releases/download/v1.28.1
RUN arch="$(dpkg --print-architecture)" \
    && case "$arch" in \
        amd64) sha256=22e7d3a188699982f661cf4687137ee52d1f24fec1ec893d91a6c4d791a75de8 ;; \
        arm64) sha256=8ded44b58a0d9425a4178af26cf17693feac3b87bdcfef0a2a0898fcd1afc9f2 ;; \
        *) echo "Bazelisk has no build for $arch" >&2 && exit 1 ;; \
    esac \
    && curl -fsSL --retry 3 -o /usr/local/bin/bazel "$BAZELISK_URL/bazelisk-linux-$arch" \
    && echo "$sha256  /usr/local/bin/bazel" | sha256sum --check \
    && chmod 755 /usr/local/bin/bazel

# The mounted checkout may belong to another user than the one who builds it.
RUN git config --system --add safe.directory /src
