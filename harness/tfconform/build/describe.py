"""A plan in words: the short announcement of a build, and the whole of a dry run."""

import shlex
from collections.abc import Iterable, Iterator

from tfconform.build.plan import Plan
from tfconform.build.repair import auditwheel_command


def announcement(plan: Plan) -> Iterator[str]:
    source = plan.source
    state = (
        f" ({source.commit[:12]}{', with uncommitted edits' if source.edited else ''})"
        if source.commit
        else ""
    )
    yield f"Building {plan.name} from {source}{state}"
    details = [
        plan.env.platform,
        f"Python {plan.env.python}",
        f"{plan.env.jobs} jobs" if plan.env.jobs > 1 else "1 job",
    ]
    if plan.bazel_version and plan.env.bazel == "bazel":
        details.append(f"Bazel {plan.bazel_version}")
    if plan.cuda_architectures:
        details.append(f"CUDA for {' '.join(plan.cuda_architectures)}")
    yield f"  {plan.env.target}: {', '.join(details)}"
    yield from (f"  {note}" for note in plan.notes)


def dry_run(plan: Plan) -> str:
    sections: dict[str, Iterable[str]] = {
        "Image": _image(plan),
        "Mounts": [
            f"{mount.source} -> {mount.target} ({'read-write' if mount.writable else 'read-only'})"
            for mount in plan.container.mounts
        ],
        "Environment": [f"{name}={value}" for name, value in plan.container.environment.items()],
        f"Flags in {plan.layout.to_container(plan.layout.private_rc)}": plan.private_flags,
        f"Commands, in {plan.container.workdir}": map(shlex.join, (*plan.pre_build, plan.command)),
        "Then": _afterwards(plan),
    }
    lines = list(announcement(plan))
    for heading, content in sections.items():
        if masked := [f"  {plan.secrets.mask(line)}" for line in content]:
            lines += [f"{heading}:", *masked]
    return "\n".join(lines)


def _image(plan: Plan) -> Iterator[str]:
    yield plan.container.image
    if plan.recipes and plan.env.registry:
        pushed = ", and pushed there" if plan.env.push else ""
        yield f"taken from {plan.registry_image} if that exists{pushed}"
    for recipe in plan.recipes:
        network = ["--network", plan.env.network] if plan.env.network else []
        arguments = [f"--build-arg={name}={value}" for name, value in recipe.arguments.items()]
        where = ["--file", str(recipe.dockerfile), str(recipe.context)]
        yield shlex.join(["docker", "build", "--tag", recipe.tag, *network, *arguments, *where])


def _afterwards(plan: Plan) -> Iterator[str]:
    if not plan.layout.windows:
        yield "tag the wheel; if it has libraries to bundle:"
        yield f"  {shlex.join(auditwheel_command('WHEEL', 'FOLDER', plan.env.external_libraries))}"
    limit = f", with a size limit of {plan.env.size_limit_mb:g} MB" if plan.env.size_limit_mb else ""
    yield f"check the wheel{limit}"
