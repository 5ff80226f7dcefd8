"""Pack a wheel with a plain linux tag: a published wheel's files if one is given, or else the built ones."""

import base64
import hashlib
import re
import sys
import zipfile
from pathlib import Path


def record_line(name, content):
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}"


def copy_payload(published, wheel):
    """Copy all but the metadata, without inflating it. Returns the metadata and the other RECORD lines."""
    with zipfile.ZipFile(published) as source:
        members = sorted(source.infolist(), key=lambda member: member.header_offset)
        ends = [member.header_offset for member in members[1:]] + [source.start_dir]
        metadata = {}
        for member, end in zip(members, ends, strict=True):
            folder, _, name = member.filename.partition("/")
            if folder.endswith(".dist-info"):
                if not member.is_dir():
                    metadata[name] = source.read(member)
                continue
            source.fp.seek(member.header_offset)
            packed = source.fp.read(end - member.header_offset)
            member.header_offset = wheel.fp.tell()
            wheel.fp.write(packed)
            wheel.filelist.append(member)
    wheel.start_dir = wheel.fp.tell()
    lines = [line for line in metadata.pop("RECORD").decode().splitlines() if ".dist-info/" not in line]
    return metadata, lines


def main(path, settings, *inputs):
    name, version, tag = Path(path).stem.split("-", 2)
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        if inputs[0].endswith(".whl"):
            files = {}
            metadata, lines = copy_payload(inputs[0], wheel)
        else:
            files = {f"tensorflow/{Path(file).name}": Path(file).read_bytes() for file in inputs}
            files |= {"tensorflow/__init__.py": b"", "tensorflow/settings.json": settings.encode()}
            metadata, lines = {"METADATA": b"Metadata-Version: 2.1\nName: \nVersion: \n"}, []
        identity = f"Name: {name}\nVersion: {version}".encode()
        metadata["METADATA"] = re.sub(rb"Name: .*\nVersion: .*", identity, metadata["METADATA"], count=1)
        metadata["WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
        files |= {f"{info}/{file}": content for file, content in metadata.items()}
        lines += [*(record_line(*item) for item in files.items()), f"{info}/RECORD,,", ""]
        for file, content in {**files, f"{info}/RECORD": "\n".join(lines).encode()}.items():
            member = zipfile.ZipInfo(file)
            member.external_attr = 0o100644 << 16
            wheel.writestr(member, content, zipfile.ZIP_DEFLATED)


main(*sys.argv[1:])
