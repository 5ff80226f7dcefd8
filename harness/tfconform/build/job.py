"""One build, from its announcement to a wheel or to the report of why there is none."""

import shlex
import time
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from tfconform.build import describe
from tfconform.build.builder import Builder
from tfconform.build.env import Env
from tfconform.build.failures import BuildFailure
from tfconform.build.latest import BuiltWheel
from tfconform.build.plan import Machine, Plan, make_plan
from tfconform.build.preflight import require_platform, require_room
from tfconform.build.source import Source
from tfconform.console import megabytes, say
from tfconform.containers.engine import Engine
from tfconform.errors import UserError, from_os_error
from tfconform.files import sha256_of
from tfconform.results import Finding, Outcome, Result, Run
from tfconform.views import claim_folder, write_report

LOG_NAME = "build.log"
_LOG_HEADING = "tfconform build log"


@dataclass(frozen=True)
class NoWheel:
    run: Run  # already written to the output folder
    source_at_fault: bool  # if not, the build says nothing about the commit


def claim_build_folder(out: Path) -> None:
    claim_folder(out)
    log = out / LOG_NAME
    if log.exists():
        with log.open(encoding="utf-8", errors="replace") as stream:
            if stream.read(len(_LOG_HEADING)) != _LOG_HEADING:
                raise UserError(
                    f"{log} exists, and tfconform did not write it.", "Move it, or choose another --out."
                )


def plan_for(name: str, env: Env, source: Source, engine: Engine) -> Plan:
    """Raises `UserError` if this engine cannot carry it out."""
    require_platform(name, env, engine)
    plan = make_plan(name, env, source, Machine(engine.cores, engine.memory_bytes))
    require_room(plan, engine)
    return plan


def build_wheel(plan: Plan, engine: Engine, out: Path, *, clean: bool = False) -> BuiltWheel | NoWheel:
    """Leave the wheel and the log in `out`. On Ctrl-C it writes the report and lets the interrupt go on."""
    claim_build_folder(out)
    announcement = "\n".join(describe.announcement(plan))
    say(f"{announcement}\n  Log: {out / LOG_NAME}")
    out.mkdir(parents=True, exist_ok=True)
    started, clock = datetime.now(timezone.utc), time.monotonic()

    def facts() -> dict[str, object]:
        return {**_planned_facts(plan), **builder.facts, "seconds": round(time.monotonic() - clock, 1)}

    def failed(failure: BuildFailure) -> NoWheel:
        run = _run_without_wheel(plan, failure)
        run.build = {**facts(), "log": LOG_NAME}
        run.started, run.seconds = started.isoformat(timespec="seconds"), time.monotonic() - clock
        say(f"\nNo wheel for {plan.name}. {failure}\nLog: {out / LOG_NAME}")
        write_report(run, out)
        say(f"Report: {out / 'index.html'}")
        return NoWheel(run, failure.kind == "source")

    with (out / LOG_NAME).open("w", encoding="utf-8", errors="backslashreplace") as log:
        print(_LOG_HEADING, announcement, sep="\n", file=log, flush=True)
        builder = Builder(plan, engine, log)
        try:
            wheel = builder.build(out, clean=clean)
        except KeyboardInterrupt:
            failed(BuildFailure("machine", "The build was interrupted. The next one goes on from here."))
            raise
        except BuildFailure as failure:
            return failed(failure)
        except (UserError, OSError) as error:
            text = str(from_os_error(error) if isinstance(error, OSError) else error)
            return failed(BuildFailure("machine", plan.secrets.mask(text)))
    say(f"Built {wheel} ({megabytes(wheel.stat().st_size)})")
    return BuiltWheel(
        wheel.resolve(),
        plan.env.size_limit_mb,
        plan.env.external_libraries,
        plan.cuda_architectures,
        {**facts(), "sha256": sha256_of(wheel)},
    )


def _planned_facts(plan: Plan) -> dict[str, object]:
    facts: dict[str, object] = {
        "env": plan.name,
        "source": str(plan.source),
        "commit": plan.source.commit,
        "uncommitted edits": plan.source.edited,
        "image": plan.container.image,
        "flags": shlex.join(map(plan.secrets.mask, (*plan.command, *plan.private_flags))),
    }
    if plan.pre_build:
        facts["pre-build commands"] = "; ".join(plan.secrets.mask(each[-1]) for each in plan.pre_build)
    return facts


def _run_without_wheel(plan: Plan, failure: BuildFailure) -> Run:
    """A fault of the source is a finding. With any other, the build counts as not run."""
    is_finding = failure.kind == "source"
    result = Result(
        id="build.wheel_builds",
        group="build",
        outcome=Outcome.FAILED if is_finding else Outcome.NOT_RUN,
        message=failure.summary if is_finding else str(failure),
        findings=(Finding(plan.env.target, str(failure)),) if is_finding else (),
        title="The source builds into a wheel.",
    )
    version = plan.source.ref or plan.source.commit[:12]
    return Run(
        {"name": plan.env.wheel_name, "version": version, "platform": plan.env.target_platform.tag}, [result]
    )
