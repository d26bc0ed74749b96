import math
import re
import subprocess
import sys

import llvmlite.binding as llvm
import numpy as np
import pytest

from motoradapt.engine.kernels import machine
from motoradapt.engine.kernels.assembly import name_in_c
from motoradapt.engine.kernels.emit import emit
from motoradapt.engine.kernels.points import evaluate_settings
from motoradapt.models.expression import FUNCTIONS, OPERATIONS, apply, symbol

A, B = symbol("parameter", "a"), symbol("input", "b")


def listing(kernel, triple, cpu):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = machine._machine(triple, cpu, "")
    return target.emit_assembly(machine.optimised(kernel.assembly, False, target))


@pytest.mark.skipif("+avx2" not in machine.processor()[2], reason="the instruction names are those of AVX2")
def test_lanes_become_the_widest_vector_instructions(monkeypatch):
    monkeypatch.setattr("motoradapt.engine.kernels.emit.WIDEST", 8)
    kernel = emit([A.value], [B.value], [], [A / B], lanes=8)
    for cpu, register, count in (("haswell", "%ymm", 2), ("skylake-avx512", "%zmm", 1), ("znver4", "%zmm", 1)):
        divisions = [line for line in listing(kernel, machine.processor()[0], cpu).splitlines() if "vdiv" in line]
        assert len(divisions) == count and all("vdivpd" in line and register in line for line in divisions)


@pytest.mark.parametrize(
    ("triple", "cpu", "own"),
    [("x86_64-pc-windows-msvc-elf", "haswell", set()), ("arm64-apple-darwin23", "apple-m1", {"sincos_stret"})],
)
def test_kernels_for_windows_and_macs_call_only_what_those_systems_have(triple, cpu, own):
    """LLVM puts other functions in the place of some, and a call to one that is missing would end the process."""
    outputs = [apply(name, *[B, A][: OPERATIONS[name].nin]) for name in FUNCTIONS] + [B**A, 2**B, 10**B, B**0.5]
    try:
        text = listing(emit([A.value], [B.value], [], outputs, lanes=1), triple, cpu)
    except RuntimeError:
        pytest.skip(f"this build of llvmlite has no {triple}")
    called = set(re.findall(r"(?:movabsq\s+\$|bl\s+|adrp\s+\w+, )_*([a-z]\w+)", text))
    assert {"log", "atan2"} <= called <= {*map(name_in_c, FUNCTIONS), "pow", "exp2", "scan", *own}


def test_kernels_use_the_same_library_of_functions_as_python():
    points, names = np.random.default_rng(0).uniform(0.1, 9, (2000, 1)), ("log", "sin", "tan", "tanh", "arctan")
    found = evaluate_settings(emit([A.value], [], [], [apply(name, A) for name in names], 8), points)
    assert found.tolist() == [[getattr(math, name_in_c(name))(a) for name in names] for (a,) in points]


@pytest.mark.parametrize("lanes", [1, 8])
def test_the_exponential_is_numpys_to_two_roundings(lanes):
    edges = [0, -0.0, 1e-300, 709.78, 709.79, 711, 1e300, np.inf, -750, -1e300, -np.inf, np.nan]
    x = np.array([*edges, *np.linspace(-707, 709, 20_001), *np.random.default_rng(0).normal(size=20_000)])
    found = evaluate_settings(emit([A.value], [], [], [apply("exp", A)], lanes), x[:, None])[:, 0]
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(found, np.exp(x), rtol=7e-16)
    assert found[0] == 1


FORBIDDEN = """
import ctypes, sys
from motoradapt.cli import main
PR_SET_MDWE = 65
if ctypes.CDLL(None).prctl(PR_SET_MDWE, *map(ctypes.c_ulong, (1, 0, 0, 0))):
    sys.exit(77)
sys.exit(main(["simulate", "--model", sys.argv[1], "--paradigm", "washout", "--out", "a.csv"]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the restriction is Linux's")
@pytest.mark.parametrize("model", ["single-state", "coin"])
def test_where_executable_memory_is_forbidden_there_is_a_message_and_no_crash(model, tmp_path):
    ran = subprocess.run([sys.executable, "-c", FORBIDDEN, model], cwd=tmp_path, capture_output=True, text=True)
    if ran.returncode == 77:
        pytest.skip("this kernel cannot forbid it")
    assert ran.returncode == 2 and "executable memory" in ran.stderr and "Traceback" not in ran.stderr
