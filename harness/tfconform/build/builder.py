"""Carry out a plan: the image, the pre-build commands, Bazel and the repair."""

import shlex
import shutil
import time
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TextIO

from tfconform.build import repair
from tfconform.build.events import Events
from tfconform.build.failures import BuildFailure, Output, diagnose, diagnose_bazel
from tfconform.build.folders import prepared_folders, trim_disk_cache
from tfconform.build.plan import GB, Plan
from tfconform.console import progress, say
from tfconform.containers import images
from tfconform.containers.engine import Engine, Exit
from tfconform.errors import UserError
from tfconform.files import replacing


class Builder:
    def __init__(self, plan: Plan, engine: Engine, log: TextIO) -> None:
        self.facts: dict[str, object] = {}  # for the report; filled as far as the build gets
        self._plan = plan
        self._engine = engine
        self._log_file = log

    def build(self, out: Path, *, clean: bool) -> Path:
        """Leave the wheel in `out`. Raises `BuildFailure`, or `UserError` for a fault of the engine."""
        plan = self._plan
        self._provide_image()
        self.facts["image digest"] = images.digest_of(self._engine, plan.container.image)
        with prepared_folders(plan, self._engine, out, clean=clean):
            for command in plan.pre_build:
                self._run_step(f"the pre-build command `{plan.secrets.mask(command[-1])}`", command)
            wheel = self._built_wheel(self._run_bazel_with_retries())
            started = time.monotonic()
            wheel = _copy(wheel, out) if plan.layout.windows else self._repaired(wheel, out)
            self.facts["repair seconds"] = round(time.monotonic() - started, 1)
        return wheel

    def _provide_image(self) -> None:
        plan, engine, name = self._plan, self._engine, self._plan.container.image
        if not plan.recipes:
            if not self._obtain(name):
                raise UserError(f"There is no image called {name}.", "Check its name, and `docker login`.")
            return
        is_stale = not all(images.is_current(engine, recipe) for recipe in plan.recipes)
        if is_stale and plan.env.registry and self._obtain(plan.registry_image):
            images.add_name(engine, plan.registry_image, name)
        elif is_stale:
            for recipe in plan.recipes:
                if not images.is_current(engine, recipe):
                    with progress(f"Building the image {recipe.tag}", None) as update:
                        images.build(engine, recipe, self._showing(update), plan.env.network)
        if plan.env.push:
            with progress(f"Pushing {plan.registry_image}", None) as update:
                images.add_name(engine, name, plan.registry_image)
                images.push(engine, plan.registry_image, self._showing(update))

    def _obtain(self, name: str) -> bool:
        if images.has_image(self._engine, name):
            return True
        with progress(f"Pulling {name}", None) as update:
            return images.pull(self._engine, name, self._showing(update))

    def _run_step(self, step: str, command: Sequence[str]) -> None:
        with progress(f"Running {step}", None) as update:
            ending, output = self._run(command, lambda line: update(0, line[:80]))
        if ending.status:
            raise diagnose(step, ending, output, self._plan.env.jobs)

    def _run_bazel_with_retries(self) -> Events:
        env = self._plan.env
        for retry in range(1, env.retries + 1):
            try:
                return self._run_bazel()
            except BuildFailure as failure:
                if failure.kind != "passing":
                    raise
                pause = env.retry_seconds * retry
                say(f"{failure.summary} Trying again in {pause:g} s ({retry} of {env.retries}).")
                self.facts["retries"] = retry
                time.sleep(pause)
        return self._run_bazel()

    def _run_bazel(self) -> Events:
        plan = self._plan
        plan.layout.events.unlink(missing_ok=True)
        events = Events(plan.layout.events)
        started = time.monotonic()
        with progress("Running Bazel", None) as update:

            def show_progress(_line: str) -> None:
                events.update()
                update(0, plan.secrets.mask(events.progress)[:100] or "starting")

            ending, output = self._run(plan.command, show_progress)
        events.update()
        actions = ", ".join(f"{count} {kind}" for kind, count in events.actions.items())
        seconds = round(time.monotonic() - started, 1)
        self.facts |= {
            "bazel version": events.bazel_version,
            "bazel seconds": seconds,
            "actions run": events.actions["run"],
            "disk cache hits": events.actions["disk cache hit"],
            "remote cache hits": events.actions["remote cache hit"],
        }
        if ending.status:
            raise diagnose_bazel(ending, output, plan.env.jobs)
        say(f"Bazel finished in {seconds} s: {actions or 'up to date'}")
        if plan.layout.disk_cache and (events.actions["run"] or events.actions["remote cache hit"]):
            trim_disk_cache(plan.layout.disk_cache, plan.env.disk_cache_gb * GB)
        return events

    def _built_wheel(self, events: Events) -> Path:
        wheels = sorted({name for name in events.outputs if name.endswith(".whl")})
        if len(wheels) != 1:
            made = ", ".join(wheels or events.outputs[:5]) or "nothing"
            raise BuildFailure(
                "source", f"{self._plan.env.target} must make exactly one wheel, but made {made}."
            )
        try:
            wheel = self._plan.layout.to_host(f"{events.execution_root}/{wheels[0]}")
        except ValueError:
            raise UserError(
                f"Bazel left the wheel under {events.execution_root}, inside the container.",
                "Remove --output_base from the env's startup_args.",
            ) from None
        if not zipfile.is_zipfile(wheel):
            raise BuildFailure("source", f"{wheel} is missing, or is not a zip archive.")
        return wheel

    def _repaired(self, wheel: Path, out: Path) -> Path:
        env, layout = self._plan.env, self._plan.layout
        needs = repair.needs_of(wheel, env.target_platform, env.external_libraries)
        if not needs.to_bundle:
            return repair.retag(wheel, needs.tag, out)
        bundled = ", ".join(needs.to_bundle)
        paths = layout.to_container(wheel), layout.to_container(layout.run)
        try:
            self._run_step(
                f"auditwheel to bundle {bundled}", repair.auditwheel_command(*paths, env.external_libraries)
            )
        except BuildFailure as failure:
            kept = f"The unrepaired wheel is {_copy(wheel, out)}."
            hint = "List the libraries that your platform supplies in external_libraries."
            raise BuildFailure(failure.kind, f"{failure.summary} {kept} {hint}", failure.evidence) from None
        self.facts["bundled libraries"] = bundled
        return _copy(next(layout.run.glob("*.whl")), out)

    def _run(self, command: Sequence[str], on_line: Callable[[str], None]) -> tuple[Exit, Output]:
        output = Output()

        def take(line: str) -> None:
            line = self._log(line)
            output.add(line)
            on_line(line)

        self._log(f"$ {shlex.join(command)}")
        return self._engine.run(self._plan.container, command, take), output

    def _showing(self, update: Callable[[int, str], None]) -> Callable[[str], None]:
        return lambda line: update(0, self._log(line)[:80])

    def _log(self, line: str) -> str:
        masked = self._plan.secrets.mask(line)
        print(masked, file=self._log_file, flush=True)
        return masked


def _copy(wheel: Path, out: Path) -> Path:
    with replacing(out / wheel.name) as partial:
        shutil.copyfile(wheel, partial)
    return out / wheel.name
