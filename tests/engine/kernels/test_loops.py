"""Compiled loops must do just what Python does with the same source."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pytest

from motoradapt.engine.kernels import jit
from motoradapt.engine.kernels.jit import compiled, entry_point

LIMIT = 2.5


class Pair(NamedTuple):
    count: int
    values: np.ndarray


@compiled
def first_above(values, least):
    for i in range(len(values)):
        if values[i] > least:
            return i, True
    return -1, False


@entry_point
def arithmetic(whole, real, results):
    for i in range(len(whole)):
        a, b, x, y, out = whole[i, 0], whole[i, 1], real[i, 0], real[i, 1], results[i]
        out[0], out[1], out[2], out[3] = a // b, a % b, a / b, abs(a) * -b
        out[4], out[5], out[6], out[7] = x // LIMIT, x**2, abs(x) ** y, min(x, y, a)
        out[8], out[9], out[10] = max(x, y), a < x <= LIMIT != y, x != y
        out[11], out[12] = np.isnan(x) or (np.isfinite(y) and not a), (a & 6 | b ^ 1) << 2 >> 1
        out[13] = int(x) if np.isfinite(x) else 0
        out[14] = np.sqrt(abs(x)) + np.floor(y)


@entry_point
def control(pair, marks, results):
    for i in range(pair.count - 1, -1, -2):
        row = pair.values[i, 1:] if marks[i] else pair.values[0]
        place, is_found = first_above(Pair(0, row).values, 0.5)
        marks[i] = is_found and place > 0
        if not is_found:
            continue
        low, high = 0.0, 1.0
        while True:
            low, high = high, low + high
            if high > 20 * row[place]:
                break
        results[i] += high + pair.values.shape[1]


def twins(function, *arguments):
    """What the machine code and Python each leave in the arguments."""
    copies = [np.copy(each) if isinstance(each, np.ndarray) else each for each in arguments]
    function(*arguments)
    with np.errstate(all="ignore"):
        function.__wrapped__(*copies)
    return arguments, copies


def test_operators_mean_what_they_do_in_python():
    random = np.random.default_rng(0)
    whole = np.column_stack([random.integers(-9, 9, 500), random.choice([-4, -1, 1, 3, 7], 500)])
    real = np.where(
        random.random((500, 2)) < 0.2, random.choice([np.nan, 0, LIMIT], (500, 2)), random.normal(0, 3, (500, 2))
    )
    ours, pythons = twins(arithmetic, whole, real, np.zeros((500, 15)))
    np.testing.assert_allclose(ours[-1], pythons[-1], rtol=1e-12, atol=1e-14)


def test_control_flows_as_in_python_even_through_strided_arrays():
    random = np.random.default_rng(1)
    pair, results = Pair(99, random.random((3, 99)).T), np.ones((99, 2))
    ours, pythons = twins(control, pair, random.random(99) < 0.7, results[:, 0])
    assert len(set(results[:, 0])) > 2 and (results[:, 1] == 1).all()
    for mine, theirs in zip(ours[1:], pythons[1:], strict=True):
        np.testing.assert_array_equal(mine, theirs)


def test_threads_that_set_out_together_translate_a_loop_once(monkeypatch):
    @entry_point
    def double(values):
        values[0] *= 2

    def slowly(assembly, has_branches):
        translated.append(assembly)
        time.sleep(0.02)
        return address_of(assembly, has_branches)

    translated, address_of, values = [], jit.address_of, np.ones((4, 1))
    monkeypatch.setattr(jit, "address_of", slowly)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(double, values))
    assert len(translated) == 1 and (values == 2).all()


def widens(values):
    total = 0
    total += values[0]


def counts_from_the_end(values):
    values[-1] = 0


def allocates(values):
    values[0] = len([1, 2])


@pytest.mark.parametrize("function", [widens, counts_from_the_end, allocates])
def test_what_would_mean_something_else_is_refused_with_its_line(function):
    with pytest.raises(TypeError, match=f"In {function.__name__}: "):
        entry_point(function)(np.zeros(3))
