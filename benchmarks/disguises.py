"""How well questions lead from a disguised table to the right one, and how often an honest table gets any.

    python -m benchmarks.disguises [honest] [disguised] [real] [CASES [SEED]]

Half of the tables are simulated, and half are drawn from real data sets. A disguised table has one disguise and is kept
in files in one of six ways. If it is accepted without a question, it counts as misread unless it is the right table.
Otherwise a simulated user who knows the truth picks among the answers. `real` does that for each published file, from
no options at all. The exit status is 1 if a target is missed.
"""

import shlex
import sys
import tempfile
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

import numpy as np

import motoradapt as ma
from benchmarks.common import real_data
from motoradapt.cli.parser import parse
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.summary import facts
from tests.data.reading import arrangements
from tests.data.reading.disguises import CORE, DISGUISES, TRUE_OPTIONS, cases
from tests.data.reading.experimenter import answer_until_right, is_right
from tests.data.reading.test_real_files import FILES

RELEARNING = {"column": ["perturbation=ri", "clamp_error=ri"], "clamp_when": "clampi=1"}
SAVINGS = {"column": ["response=theta", "break_before=Wait"], "sign": "aligned"}
REAL = {
    "rebound/active_reaches.csv": {"clamp_when": "distortion="},
    "rebound/pause_reaches.csv": {"clamp_when": "distortion="},
    "reach/tworatedata.rda": {"clamp_when": "schedule="},
    "switching/variation_reaches.csv": {"clamp_when": "distortion=360"},
    "savings/washout_tidy.csv": {},
    "savings/Exp_1_2_data.mat": {"variable": "Exp_2_data", **SAVINGS},
    "savings/Exp_4_data.mat": SAVINGS,
    "relearning/Exp1.mat": RELEARNING,
    "relearning/Exp2_test.mat": RELEARNING,
    "staircase/dataForBayesianAnalysisEEG-VM.mat": {"column": "response=aimingError"},
    "task-outcome/e1_cycles.csv": {},
    "aiming/confidence-EXP1_IMV.csv": {
        "column": ["response=diff_angle", "perturbation=manipulation_angle"],
        "no_feedback_when": "endpoint_feedback=0",
    },
}


def real_tables():
    return {name: ma.read(real_data(name), as_is=True, **options).table[CORE] for name, options in REAL.items()}


def honest(count, seed):
    """With standard names for the roles, and nonsense for the harmless columns."""
    asked = 0
    for name, case in cases(["none"] * count, seed, real_tables()):
        try:
            ma.read(case.cells.rename(columns={own: role for role, own in case.options["column"].items()}))
        except ma.InputError as refusal:
            asked += 1
            print(f"Honest, but asked about: {name}: {str(refusal).splitlines()[0][:200]}", flush=True)
    print(f"Asked about {asked} of {count} honest tables.")
    return asked <= 0.02 * count


def outcome(files, case):
    """The number of rounds, or what went wrong."""
    try:
        return 0 if is_right(ma.read(files, **case.options).table, case.right) else "misread"
    except ma.InputError:
        knows = {"<name>": list(case.cells), "<distance>": ["12"]}
        likely = (*TRUE_OPTIONS[case.kind], *arrangements.TRUE_OPTIONS)
        reached = answer_until_right(files, case.right, case.options, knows, likely=likely, columns=case.columns)
    return reached.rounds if reached else "not reached"


def disguised(count, seed):
    found, kinds = [], islice(cycle([*DISGUISES, "none"]), count)
    for number, (name, case) in enumerate(cases(kinds, seed + 1, real_tables())):
        arrangement = np.random.default_rng([seed, number]).choice(arrangements.ARRANGEMENTS)
        with tempfile.TemporaryDirectory() as folder:
            found.append(outcome(*arrangements.arranged(case, arrangement, Path(folder))))
        if isinstance(found[-1], str):
            print(f"{number}: {found[-1]}: {case.kind}, {arrangement.__name__}, {name}", flush=True)
    rounds = [each for each in found if not isinstance(each, str)]
    print(f"Right in {len(rounds)} of {count}, in a median of {np.median(rounds):g} rounds: {dict(Counter(found))}")
    return len(rounds) >= 0.98 * count and "misread" not in found


def real(count, seed):
    missed = 0
    for arguments in FILES:
        name, *words = shlex.split(arguments)
        given = parse(["convert", name, "--out", "tidy.csv", *words])
        options = {key: given[key] for key in ReadOptions.declarations() if given.get(key) is not None}
        right = ma.read(real_data(name), **options)
        knows = {"<name>": list(right.options.column.values()), "<blocks>": [facts(right.table, "trial")["Blocks"]]}
        knows["<column=value>"] = right.options.clamp_when
        reached = answer_until_right(real_data(name), right.table, {}, knows, columns=right.options.column)
        missed += reached is None
        print(f"{name}: {f'{reached.rounds} rounds, {reached.options}' if reached else 'not reached'}", flush=True)
    return not missed


def main(words):
    numbers = [int(word) for word in words if word.isdigit()]
    parts = [part for part in (honest, disguised, real) if part.__name__ in words or len(numbers) == len(words)]
    are_met = [part(*numbers, *(1000, 2000)[len(numbers) :]) for part in parts]
    return int(not all(are_met))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
