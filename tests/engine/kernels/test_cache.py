import os
import subprocess
import sys

SCRIPT = """
import numpy as np, pandas as pd
from motoradapt.inference.fitting.forward import run_forward
from motoradapt.models.keys import keyed
from motoradapt.models.lookup import get_model
table = pd.DataFrame({"participant": "p", "perturbation": [10.0] * 3, "feedback": "normal", "clamp_error": 0.0})
print(run_forward(get_model("single-state"), table, keyed({"a": 0.5, "b": 0.25}))["response"].tolist())
"""


def start(cache):
    environment = os.environ | {"MOTORADAPT_CACHE": str(cache)}
    return subprocess.Popen([sys.executable, "-c", SCRIPT], env=environment, stdout=subprocess.PIPE, text=True)


def finish(process):
    assert process.communicate()[0].strip() == "[0.0, 2.5, 3.125]"


def test_the_cache_survives_a_race_and_damage_and_then_nothing_is_compiled(tmp_path):
    for process in [start(tmp_path), start(tmp_path)]:
        finish(process)
    entries = sorted(tmp_path.iterdir())
    assert len(entries) == 2  # the kernel, and the loop that drives it
    entries[0].write_bytes(entries[0].read_bytes()[:-40] + bytes(40))
    entries[1].write_bytes(b"")
    finish(start(tmp_path))
    written = {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    finish(start(tmp_path))
    assert {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()} == written


def test_it_runs_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    finish(start(tmp_path / "file" / "cache"))
