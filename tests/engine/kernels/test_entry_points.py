"""Each of the product's compiled loops writes what its own source writes in plain Python."""

import ast
from pathlib import Path

import numpy as np

import motoradapt as ma
from motoradapt.engine.coin.sampling import log_coefficients
from motoradapt.engine.kernels import jit


def entry_points():
    """Found in the source, so that one is not missed because nothing has imported it."""
    root = Path(ma.__file__).parent
    for path in root.rglob("*.py"):
        module = ".".join(path.relative_to(root.parent).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if any(ast.unparse(each).endswith("entry_point") for each in getattr(node, "decorator_list", ())):
                yield f"{module}.{node.name}"


def arrays_in(value):
    if isinstance(value, tuple):
        return [array for item in value for array in arrays_in(item)]
    return [value] if isinstance(value, np.ndarray) else []


def use_them_all():
    """With blanks, bounds, orderings, a penalty and more parameters than one tile of the information."""
    table = ma.simulate("two-rate", "rebound", {"sd_output": 2}, 2, seed=1).table.query("trial % 4 == 0")
    table = table.assign(trial=table["trial"] // 4, group=table["participant"])
    table.loc[table["trial"] % 9 == 0, "response"] = np.nan
    options = {"jobs": 1, "as_is": True, "sign": "same"}
    one = table[table["participant"] == "p1"]
    ma.fit(one, "two-rate", **options).plot("states")
    ma.fit(one, "single-state", intervals="profile", **options)
    ma.fit(one.assign(part=one["trial"] // 19), "single-state", vary={"b": "part"}, **options)
    ma.fit(table, "single-state", group_mean=True, share="a", **options)
    log_coefficients(1.5, 48)


def test_every_entry_point_writes_what_python_writes(monkeypatch):
    run_compiled, compared = jit.run_compiled, set()

    def run_both(function, arguments):
        name, arrays = f"{function.__module__}.{function.__name__}", arrays_in(arguments)
        before = [array.copy() for array in arrays]
        with np.errstate(all="ignore"):
            function(*arguments)
        pythons = [array.copy() for array in arrays]
        for array, old in zip(arrays, before, strict=True):
            if array.flags.writeable:
                array[...] = old
        run_compiled(function, arguments)
        for ours, theirs in zip(arrays, pythons, strict=True):
            np.testing.assert_array_equal(ours, theirs, err_msg=name)
        compared.add(name)

    monkeypatch.setattr(jit, "run_compiled", run_both)
    use_them_all()
    assert compared == set(entry_points()), "Have `use_them_all` reach every entry point."
