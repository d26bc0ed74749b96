"""`describe`'s analysis of variance against R's afex: `PYTHONPATH=tests python -m benchmarks.afex [DESIGNS [FILE]]`

It needs Rscript with afex, which Debian packages as r-cran-afex. A FILE keeps afex's answers.
"""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from inference.behaviour.designs import described, random_design

SCRIPT = """
suppressMessages(library(afex))
for (file in commandArgs(TRUE)) {
  d <- read.csv(file)
  among <- function(known) if (any(known %in% names(d))) intersect(known, names(d))
  found <- suppressMessages(suppressWarnings(
    aov_ez("participant", "value", d, between = among(c("group", "sex")), within = among(c("window", "day")))
  ))$anova_table
  found <- cbind(sub(".csv", "", basename(file)), found[c("num Df", "den Df", "F", "ges", "Pr(>F)")])
  write.table(format(found, digits = 15), sep = ",", col.names = FALSE, quote = FALSE)
}
"""
COLUMNS = ["df", "df_error", "f", "ges", "p"]

if __name__ == "__main__":
    designs = [random_design(seed) for seed in range(int(sys.argv[1]) if sys.argv[1:] else 50)]
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{seed}.csv") for seed in range(len(designs))]
        for file, (table, between, within) in zip(files, designs, strict=True):
            table.astype(str).assign(**{n: "l" + table[n].astype(str) for n in (*between, *within)}).to_csv(file)
        Path(folder, "run.R").write_text(SCRIPT, encoding="utf-8")
        printed = subprocess.run(["Rscript", Path(folder, "run.R"), *files], capture_output=True, text=True, check=True)
    theirs = pd.read_csv(io.StringIO(printed.stdout), names=["effect", "seed", *COLUMNS]).set_index(["seed", "effect"])
    ours = pd.concat({seed: described(*design)[COLUMNS] for seed, design in enumerate(designs)})
    assert sorted(ours.index) == sorted(theirs.index)
    worst = np.abs(ours.reindex(theirs.index) / theirs - 1).max()
    print(f"{len(theirs)} effects of {len(designs)} designs. The largest relative differences:\n{worst.to_string()}")
    if sys.argv[2:]:
        theirs.to_csv(sys.argv[2])
