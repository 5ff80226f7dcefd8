import shutil
import uuid

import pytest

from tests.rig.building import HOST_ENV
from tfconform.containers.images import Recipe

REGISTRY = (
    "version: 0.1\nstorage: {{filesystem: {{rootdirectory: {root}}}}}\nhttp: {{addr: '127.0.0.1:{port}'}}"
)


@pytest.fixture
def context(tmp_path):
    folder = tmp_path / f"image{uuid.uuid4().hex[:8]}"
    (folder / "tools").mkdir(parents=True)
    (folder / "Dockerfile").write_text(
        "ARG BASE_IMAGE\nFROM $BASE_IMAGE\nCOPY --chown=0 \\\n  *.txt tools /opt/\n"
    )
    for name in ("version.txt", "tools/run", "tools/run.log", "unrelated"):
        (folder / name).write_text("1")
    (folder / ".dockerignore").write_text("# logs\n**/*.log\n")
    return folder


@pytest.mark.parametrize(
    ("file", "matters"),
    [
        ("Dockerfile", True),
        ("version.txt", True),
        ("tools/run", True),
        ("tools/run.log", False),
        ("unrelated", False),
    ],
)
def test_the_tag_changes_only_with_what_the_build_can_see(context, file, matters):
    before = Recipe(context / "Dockerfile", {}).tag
    with (context / file).open("a") as stream:
        stream.write("\n")
    assert (Recipe(context / "Dockerfile", {}).tag != before) == matters


def test_the_tag_changes_with_an_argument(context):
    assert Recipe(context / "Dockerfile", {"A": "1"}).tag != Recipe(context / "Dockerfile", {"A": "2"}).tag


@pytest.mark.parametrize("line", ["COPY . /opt", "copy $FILE /opt", 'ADD ["unrelated", "/a b"]'])
def test_other_ways_to_copy_bring_their_files(context, line):
    (context / "Dockerfile").write_text(f"FROM scratch\n{line}\n")
    assert "unrelated" in Recipe(context / "Dockerfile", {}).inputs


@pytest.fixture
def build(tfconform, engine, base_image, context, workspace, private_cache):
    """A build that stops once it has its image, and prints the image's version.txt."""

    def run(*more):
        settings = [f"dockerfile={context}", f"base_image={base_image}", "min_disk_gb=0", "min_memory_gb=0"]
        settings += ["pre_build=echo version $(cat /opt/version.txt); false", *more]
        return tfconform(
            "build", HOST_ENV, "--source", workspace.path, *(f"--set={each}" for each in settings)
        )

    yield run
    remove_images(engine, context.name)


def remove_images(engine, name):
    for tag in [tag for image in engine.api.images() for tag in image["RepoTags"] or () if name in tag]:
        engine.api.remove_image(tag)


@pytest.mark.rig
def test_an_image_is_rebuilt_only_when_an_input_or_its_base_changes(build, context, engine, base_image):
    base = f"localhost/{context.name}"
    engine.api.tag(base_image, base)
    first = build(f"base_image={base}")
    assert "Building the image" in first.output
    another_image = first.run["build"]["image"]
    assert "Building the image" not in build(f"base_image={base}").output
    (context / "version.txt").write_text("2")
    assert "\nversion 2\n" in build(f"base_image={base}").output
    engine.api.tag(another_image, base)
    assert "Building the image" in build(f"base_image={base}").output


@pytest.mark.rig
def test_an_image_that_does_not_build_shows_why(build, context):
    in_two_pieces = "printf 'no such ' >&2; sleep 0.5; echo package >&2; false"
    (context / "Dockerfile").write_text(f"ARG BASE_IMAGE\nFROM $BASE_IMAGE\nRUN {in_two_pieces}")
    done = build()
    assert done.status == 2
    assert "no such package" in done.output


@pytest.mark.rig
def test_an_image_goes_through_a_registry(build, context, engine, serve, tmp_path):
    def docker_registry(port):
        (tmp_path / "registry.yaml").write_text(REGISTRY.format(root=tmp_path / "registry", port=port))
        program = shutil.which("docker-registry") or pytest.skip("needs docker-registry")
        return [program, "serve", tmp_path / "registry.yaml"]

    (context / "Dockerfile").write_text("FROM scratch\nCOPY version.txt /")  # quick to push
    registry = f"127.0.0.1:{serve(docker_registry)}/team"
    pushed = build(f"registry={registry}", "push=true")
    assert "Building the image" in pushed.output
    name = f"{registry}/{pushed.run['build']['image']}"
    for setting in (f"registry={registry}", f"image={name}"):
        remove_images(engine, context.name)
        pulled = build(setting)
        assert "Building the image" not in pulled.output
        assert pulled.run["build"]["image digest"].startswith(f"{registry}/tfconform-{context.name}@sha256:")
    assert "There is no image called" in build(f"image={registry}/absent").output
