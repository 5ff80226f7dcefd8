"""Plant faults in a real library, one at a time, and count those that the default checks catch.

A fault is drop:FUNCTION, leak:FUNCTION, wrong:FUNCTION, swallow:FUNCTION, twin:OP.OTHER, ignore:OP.ATTR,
skew:OP or dimension:OP. The exit status is 1 if under 95% of those that can be observed are caught.
"""

import json
import sys
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

import click
import yaml

from tests.faults.shim import MECHANICAL, Shim, mechanical_faults
from tfconform import cache
from tfconform.errors import UserError, suggestion
from tfconform.files import write_text
from tfconform.results import Run
from tfconform.targets.opening import open_target
from tfconform.targets.pinned import pinned_requirement
from tools.mutation import choosing
from tools.mutation.trials import Trial, run_baseline, try_fault

REQUIRED_SHARE = 0.95
OP_KINDS = ("twin", "ignore", "skew", "dimension")
UNOBSERVABLE = Path(__file__).with_name("unobservable.yaml")


@click.command(help=__doc__)
@click.argument("spec", metavar="[TARGET]", default="")
@click.option(
    "--only", default="", metavar="FAULT,...", help="Plant these, whether the seed picks them or not."
)
@click.option("--count", default=120, show_default=True, help="Faults of C functions.")
@click.option("--op-count", default=5, show_default=True, help="Faults of ops, of each kind.")
@click.option("--seed", default=0, show_default=True)
@click.option("--out", type=Path, default="tfconform-out/mutation.json", show_default=True)
def main(spec: str, only: str, count: int, op_count: int, seed: int, out: Path) -> None:
    named = [fault.strip() for fault in only.split(",") if fault.strip()]
    try:
        trials = _try_all(spec or pinned_requirement(), named, count, op_count, seed, out)
    except UserError as error:
        click.echo(error, err=True)
        sys.exit(2)
    verdicts = Counter(trial.verdict for trial in trials)
    observable = verdicts["caught"] + verdicts["survived"]
    click.echo(
        f"\n{verdicts['caught']} of {observable} observable faults caught, {verdicts['survived']} survived, "
        f"{verdicts['unobservable']} unobservable. Details: {out}"
    )
    sys.exit(verdicts["caught"] < REQUIRED_SHARE * observable)


def _try_all(spec: str, named: list[str], count: int, op_count: int, seed: int, out: Path) -> list[Trial]:
    excuses: dict[str, str] = yaml.safe_load(UNOBSERVABLE.read_text(encoding="utf-8"))
    trials: list[Trial] = []
    with open_target(spec) as (target, _, real), cache.scratch() as folder:
        possible = mechanical_faults(real, target.tf_version)
        library = Shim(real, target.tf_version, folder).link()
        baseline = run_baseline(library)
        for fault in named:
            _require_known(fault, possible, baseline.run)
        chosen = [
            *choosing.api_faults(possible, count, seed),
            *choosing.op_faults(baseline.run, op_count, seed),
        ]
        for fault in named or chosen:
            trial = try_fault(library, baseline, fault)
            if trial.verdict == "survived" and fault in excuses:
                trial = replace(trial, verdict="unobservable", reason=excuses[fault])
            trials.append(trial)
            click.echo(f"{trial.verdict:<12} {fault}: {trial.reason}")
            write_text(out, json.dumps([asdict(each) for each in trials], indent=1))
    return trials


def _require_known(fault: str, possible: list[str], baseline: Run) -> None:
    """A mistyped fault would otherwise count as caught, or as a survivor."""
    kind, _, subject = fault.partition(":")
    if kind not in (*MECHANICAL, *OP_KINDS):
        raise UserError(f"{kind!r} is not a kind of fault.", suggestion(kind, (*MECHANICAL, *OP_KINDS)))
    if kind in MECHANICAL:
        if fault not in possible:
            fitting = [each for each in possible if each.endswith(f":{subject}")]
            raise UserError(
                f"{fault} cannot be planted.", f"For that name there is: {', '.join(fitting) or 'nothing'}."
            )
        return
    ops = baseline.inventory["ops"]
    op, _, detail = subject.partition(".")
    if op not in ops or detail not in {"twin": ops, "ignore": ops[op]["attrs"]}.get(kind, [""]):
        raise UserError(
            f"{fault} names an op or an attribute that the library lacks.", "See --help for the forms."
        )


if __name__ == "__main__":
    main()
