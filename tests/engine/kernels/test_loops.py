"""Compiled loops must do just what Python does with the same source."""

import textwrap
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
        out[4], out[5], out[6], out[7] = a * x - b, np.square(x), (a < b) * x + (x < y), min(x, y, a)
        out[8], out[9], out[10] = max(x, y), a < x <= LIMIT != y, x != y
        out[11], out[12] = np.isnan(x) or (np.isfinite(y) and not a), 1.0 if x and (a or y) else 2
        out[13] = int(x) if np.isfinite(x) else 0
        out[14] = np.sqrt(abs(x)) + (not y)


@entry_point
def indexing(values, limits, results):
    for i in range(len(limits)):
        k, out = limits[i], results[i]
        out[0], out[1], out[2] = len(values[k:]), len(values[-1, k:]), values[k // 3, -1]
        out[-1] = values[k:][0, 0] if len(values[k:]) else -1.0


@compiled
def next_place(counter):
    counter[0] += 1
    return counter[0]


@entry_point
def side_effects(counter, values, is_on):
    values[next_place(counter)] += 5.0
    values[counter[0]] += next_place(counter)
    first, second, last = values, values[3:], 7
    first, second = second, first
    first[0] = second[1]
    for last in range(counter[0]):
        last += 10
    for last in range(0):  # noqa: B007
        values[0] = 1.0
    values[4], values[5] = last, is_on and last > 0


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
    np.testing.assert_array_equal(ours[-1], pythons[-1])


def test_indices_and_slices_count_from_the_end_as_in_python():
    ours, pythons = twins(indexing, np.arange(20.0).reshape(4, 5), np.arange(-8, 9), np.zeros((17, 4)))
    np.testing.assert_array_equal(ours[-1], pythons[-1])


def test_side_effects_happen_once_and_in_pythons_order():
    ours, pythons = twins(side_effects, np.zeros(1, dtype=np.int64), np.zeros(6), True)
    assert ours[1].tolist() == pythons[1].tolist() == [0, 7, 0, 7, 11, 1]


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


HELPERS = """
import functools
from typing import NamedTuple
import numpy as np

scale = 3.0
def with_default(x, scale=2.0): return x * scale
def with_keyword(x, *, scale=2.0): return x * scale
def with_rest(x, *scale): return len(scale)
def enclosing(scale):
    def enclosed(x): return x * scale
    return enclosed
enclosed = enclosing(2.0)
def plain(x): return x
@functools.wraps(plain)
def wrapper(x): return -x
def sometimes(x):
    if x > 0:
        return True
def recursive(n): return recursive(n - 1) if n else 0
class Ends(NamedTuple):
    low: float
    high: float
    @property
    def is_point(self): return self.low == self.high
"""
REFUSED = [
    "x = x or 5.0",
    "x = n and x",
    "x = x // 0.1",
    "x = x % 0.1",
    "x = n**n",
    "x = x**2",
    "n = n << 70",
    "n = 2**63",
    "n = 9223372036854775808",
    "n = marks[0] + marks[1]",
    "n = -marks[0]",
    "n = marks[0]",
    "marks[0] += marks[1]",
    "n += x",
    "x = n if x else x",
    "x = 0 < plain(x) < 1",
    "x = x is x",
    "x = n in (1, 2)",
    "x = min(values)",
    "x = min((x, 1.0))",
    "x = max(x, 1.0, key=abs)",
    "x = np.sqrt(x, values)",
    "x = round(x)",
    "x = values[x]",
    "x = values[marks[0]]",
    "x = values[0, 0]",
    "x = (1.0, 2.0)[n]",
    "x = len(x)",
    "x = len([1, 2])",
    "x = len(values[:2])",
    "x = len(values[::2])",
    "x = 1.0 if values else 0.0",
    "values += 1",
    "values[1:] = 0.0",
    "a, b, c = values",
    "row = values if n else counts",
    "f = min if n else max",
    "x = with_default(x)",
    "x = with_keyword(x)",
    "x = with_rest(x)",
    "x = plain(x=x)",
    "x = enclosed(x)",
    "x = 1.0 if sometimes(x) else 0.0",
    "n = recursive(n)",
    "x = Ends(x, 1.0).is_point",
    "x = (y := 2.0)",
    "if n:\n y = 1.0\nx = y",
    "for i in range(n):\n x += 1\nx = i",
    "for i in range(n):\n y = 1.0\nx = y",
    "for i in range(n):\n break\nelse:\n x = 1.0",
    "while n:\n break\nelse:\n x = 1.0",
    "for i in range(x):\n x += 1",
    "for i in range(0, 5, n):\n x += 1",
    "for i in range(0, 5, 0):\n x += 1",
    "for value in values:\n x += value",
    "range = plain\nfor i in range(n):\n x += 1",
]


def loop_of(body, folder):
    """An entry point with this body. The translator reads its source, so it needs a file."""
    path = folder / "loop.py"
    path.write_text(
        f"{HELPERS}def loop(values, counts, marks, x, n):\n{textwrap.indent(body, ' ')}\n", encoding="utf-8"
    )
    exec(compile(path.read_text(encoding="utf-8"), path, "exec"), names := {})
    return lambda values: entry_point(names["loop"])(values, np.zeros(3, dtype=np.int64), np.ones(3, bool), 1.0, 2)


@pytest.mark.parametrize("body", REFUSED)
def test_what_could_mean_something_else_is_refused_with_its_line(body, tmp_path):
    with pytest.raises(TypeError, match="In loop: "):
        loop_of(body, tmp_path)(np.zeros(3))


def test_a_wrapper_is_translated_and_not_what_it_claims_to_wrap(tmp_path):
    loop_of("if n:\n y = wrapper(x)\nelse:\n y = Ends(x, scale).high\nvalues[0] = y", tmp_path)(values := np.zeros(3))
    assert values[0] == -1


@entry_point
def shift(source, target):
    for i in range(len(target)):
        target[i] = source[i] + 1


@pytest.mark.parametrize("source", [np.float32(1.5), "3", None, [1.0], np.ones(1, np.float32)])
def test_arguments_of_other_types_are_refused(source):
    with pytest.raises(TypeError, match="takes float64"):
        shift(source, np.zeros(1))


def test_writing_to_overlapping_strided_arrays_is_refused():
    values = np.zeros(8)
    with pytest.raises(TypeError, match="overlap"):
        shift(values[::2], values[2::2])
