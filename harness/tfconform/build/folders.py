"""Make ready the host's side of a build's mounts, and tidy up afterwards."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import Timeout

from tfconform import cache
from tfconform.build.plan import Plan
from tfconform.console import say
from tfconform.containers.engine import Engine


@contextmanager
def prepared_folders(plan: Plan, engine: Engine, out: Path, *, clean: bool) -> Iterator[None]:
    layout, source = plan.layout, plan.source
    with ExitStack() as stack:
        for folder in [source.folder, layout.folder] if source.ref else [layout.folder]:
            stack.enter_context(_exclusively(folder))
        # With the lock held, any such container is one whose tfconform was killed.
        engine.remove_labelled(plan.container.labels)
        source.check_out()

        # Bazel would keep the toolchain that it found in another image.
        marker = layout.folder / "image"
        if clean or not marker.exists() or marker.read_text(encoding="utf-8") != plan.container.image:
            cache.remove(layout.output)
        for temporary in (layout.run, layout.source_copy):
            cache.remove(temporary)
            stack.callback(cache.remove, temporary)
        if plan.builds_a_copy:
            source.copy_to(layout.source_copy, without=[out.resolve(), cache.root().resolve()])
        for mount in plan.container.mounts:
            if mount.writable and not Path(mount.source).exists():
                Path(mount.source).mkdir(parents=True)
        if plan.builds_a_copy and (source.folder / ".git").is_dir():
            (layout.source_copy / ".git").mkdir()  # the engine would make it as root
        layout.folder.chmod(0o700)  # Bazel's own logs hold the secret flags
        layout.run.mkdir()
        marker.write_text(plan.container.image, encoding="utf-8")
        for path, text in plan.files.items():
            path.write_bytes(text.encode())
        yield
        if layout.disk_cache:
            # The capped cache now has every result, so no second, uncapped copy is kept.
            cache.remove(layout.output / "execroot")
            cache.remove(layout.output / "action_cache")


@contextmanager
def _exclusively(folder: Path) -> Iterator[None]:
    lock = cache.lock("build", folder)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say(f"Waiting for another build that uses {folder}")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def trim_disk_cache(folder: Path, limit_bytes: int) -> None:
    """Drop the entries unused for longest. Bazel's own collector runs only in an idle server."""
    entries: list[tuple[os.stat_result, Path]] = []
    for path in [*folder.glob("ac/??/*"), *folder.glob("cas/??/*")]:
        with suppress(FileNotFoundError):
            entries.append((path.stat(), path))
    kept = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        kept += status.st_size
        if kept > limit_bytes:
            path.unlink(missing_ok=True)
