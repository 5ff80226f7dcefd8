"""Small packages that pass for TensorFlow, made with no compiler."""

import io
import tarfile
import zipfile
from pathlib import Path

import _cffi_backend

from tfconform.platforms import Platform

ENTRY = "tensorflow/libtensorflow_cc.so.2"
# Any shared library of this host can be read and loaded; it just exports none of the C API.
LIBRARY = Path(_cffi_backend.__file__).read_bytes()


def make_zip(path, members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def make_wheel(
    folder, members=None, *, name="tensorflow_cpu", version="2.21.0", python="cp311", platform=None
):
    filename = f"{name}-{version}-{python}-{python}-{platform or Platform.host().tag}.whl"
    return make_zip(folder / filename, {ENTRY: LIBRARY, **(members or {})})


def tar_bytes(members, mode="w:gz"):
    """A member's content is bytes, or the text of a symbolic link."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, str):
                info.type, info.linkname, content = tarfile.SYMTYPE, content, b""
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def write_files(root, members):
    for name, content in members.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root
