"""Record the C functions and CPU kernels of official builds, for `capi.library` and the audit.

    nox -s release-lines [-- TARGET...]

Each target replaces the record of its version, platform and kind of package; the others stay. Functions are
read from a target of any platform. Kernels need it to run: on this host, or as `--run-in` says.
"""

import click

from tfconform.binding import declarations
from tfconform.check import new_ledger, run_checks
from tfconform.files import write_text
from tfconform.options import RUNNERS, CheckOptions
from tfconform.targets.opening import open_target
from tfconform_checks import absences, release_lines
from tfconform_checks.release_lines import store
from tools.official_builds import NEWEST_OF_EACH_LINE


def registered_kernels(spec: str, run_in: str) -> frozenset[str]:
    """Empty if the target cannot run here."""
    options = CheckOptions(only=("capi",), ids=(absences.KERNELS_CHECK,), run_in=run_in)
    ledger = new_ledger(options)
    run_checks(spec, options, ledger, lambda *_: None)
    return release_lines.kernel_names(ledger.to_run().inventory.get("kernels", {}))


def save(part: store.Part, build: store.Build, names: frozenset[str]) -> None:
    click.echo(f"{' '.join(build)}: {len(names) or 'no'} {part} recorded")
    if names:
        path = store.path_of(part)
        recorded = store.decode(path.read_text(encoding="utf-8"))
        write_text(path, store.encode({**recorded, build: names}))


@click.command(help=__doc__)
@click.argument("specs", nargs=-1)
@click.option("--run-in", type=click.Choice(RUNNERS), default="host")
def main(specs: tuple[str, ...], run_in: str) -> None:
    for spec in specs or NEWEST_OF_EACH_LINE:
        with open_target(spec) as (target, _, library):
            build = release_lines.build_of(target)
            save("functions", build, frozenset(library.symbols.keys() & declarations.forms().keys()))
            save("kernels", build, registered_kernels(spec, run_in))


if __name__ == "__main__":
    main()
