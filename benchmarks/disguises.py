"""How well questions lead from a disguised table to the right one, and how often an honest table gets any.

    python -m benchmarks.disguises [honest] [disguised] [real] [CASES [SEED]]

Half of the tables are simulated, and half are drawn from real data sets. Honest ones have 6 to 24 people, and disguised
ones 6 to 12. Half of the latter have one disguise and half have two, and each is kept in files in one of six ways. A
simulated user who knows the truth picks the first true answer to each question, and never goes back. `real` searches
the answers for each published file, from no options at all. The exit status is 1 if a target is missed.
"""

import shlex
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import motoradapt as ma
from benchmarks.common import real_data
from motoradapt.cli.parser import parse
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.summary import facts
from tests.data.reading import arrangements
from tests.data.reading.disguises import CORE, DISGUISES, PAIRS, case_from
from tests.data.reading.experimenter import answer_truly, answer_until_right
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
    asked, tables = 0, real_tables()
    for number in range(count):
        name, case = case_from([()], np.random.default_rng([seed, number]), tables)
        try:
            ma.read(case.cells.rename(columns={own: role for role, own in case.options["column"].items()}))
        except ma.InputError as refusal:
            asked += 1
            print(f"Honest, but asked about: {name}: {str(refusal).splitlines()[0][:200]}", flush=True)
    print(f"Asked about {asked} of {count} honest tables.")
    return asked <= 0.02 * count


def disguised_case(seed, number, tables, folder):
    """What it is, its files, and the case as its user gives it."""
    random = np.random.default_rng([seed, number, 1])
    name, case = case_from(PAIRS if number % 2 else [(kind,) for kind in DISGUISES], random, tables, most=12)
    arrangement = random.choice(arrangements.ARRANGEMENTS)
    about = f"{' + '.join(case.kinds)}, {arrangement.__name__}, {name}"
    return about, *arrangements.arranged(case, arrangement, folder)


def disguised(count, seed):
    found, tables = [], real_tables()
    for number in range(count):
        with tempfile.TemporaryDirectory() as folder:
            about, files, case = disguised_case(seed, number, tables, Path(folder))
            outcome, reached = answer_truly(files, case)
        outcome += " with no question" * (outcome == "misread" and not reached.rounds)
        found.append((len(case.kinds), outcome, reached.rounds))
        if outcome != "right":
            print(f"{number}: {outcome}: {about}", flush=True)
    for size in (1, 2):
        print(f"With {size}:", dict(Counter(outcome for own, outcome, _ in found if own == size)))
    rounds = [rounds for _, outcome, rounds in found if outcome == "right"]
    tally = dict(sorted(Counter(rounds).items()))
    print(f"Right in {len(rounds)} of {count}, in a median of {np.median(rounds):g} rounds: {tally}")
    return len(rounds) >= 0.98 * count and all(outcome in ("right", "misread") for _, outcome, _ in found)


def real(count, seed):
    missed = 0
    for arguments in FILES:
        name, *words = shlex.split(arguments)
        given = parse(["convert", name, "--out", "tidy.csv", *words])
        options = {key: given[key] for key in ReadOptions.declarations() if given.get(key) is not None}
        right = ma.read(real_data(name), **options)
        knows = {"<name>": list(right.options.column.values()), "<blocks>": [facts(right.table, "trial")["Blocks"]]}
        knows["<column=value>"] = right.options.clamp_when
        columns = right.options.column
        reached = answer_until_right(real_data(name), right.table, {}, knows, columns=columns, likely=words)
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
