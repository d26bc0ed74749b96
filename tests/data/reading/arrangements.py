"""Ways to keep a case in files. Each returns their paths, and the case as its user would then give it."""

from dataclasses import replace

import pandas as pd


def _without(case, *roles):
    """The case without the columns of these roles, which the files' names or order then stand for."""
    named = {role: name for role, name in case.options["column"].items() if role not in roles}
    cells = case.cells.drop(columns=[case.names[role] for role in roles])
    return replace(case, cells=cells, options=case.options | {"column": named})


def _written(tables, folder):
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return sorted(folder / f"{name}.csv" for name in tables)


def _people(case):
    return pd.factorize(case.cells[case.names["participant"]])[0] + 1


def one_file(case, folder):
    return _written({"trials": case.cells}, folder), case


def no_options(case, folder):
    """Nothing tells the ids or the response from the other columns."""
    named = {role: name for role, name in case.options["column"].items() if role not in ("participant", "response")}
    return one_file(replace(case, options=case.options | {"column": named}), folder)


def file_for_each_person(case, folder):
    people, case = _people(case), _without(case, "participant")
    return _written({f"P{who:02d}": own for who, own in case.cells.groupby(people)}, folder), case


def sheet_for_each_person(case, folder):
    people, case = _people(case), _without(case, "participant")
    with pd.ExcelWriter(folder / "people.xlsx") as book:
        for who, own in case.cells.groupby(people):
            own.to_excel(book, sheet_name=f"P{who:02d}", index=False)
    return [folder / "people.xlsx"], case


def pre_and_post(case, folder):
    """In the alphabet, post comes first."""
    people, case = _people(case), _without(case, "participant", "trial")
    step = case.cells.groupby(people).cumcount()
    half = (step >= step.groupby(people).transform("size") // 2).map({False: "pre", True: "post"})
    tables = {f"s{who}_{when}": own for (who, when), own in case.cells.groupby([people, half])}
    return _written(tables, folder), replace(case, options=case.options | {"name_pattern": "{participant}_{session}"})


def blocks_of_unequal_length(case, folder):
    """Numbers start again in each block, and the last person's first block ends early."""
    people = _people(case)
    step = case.cells.groupby(people).cumcount()
    place = step + 10 * ((people == people.max()) & (step >= 30))
    cells = case.cells.assign(**{case.names["trial"]: place % 40 + 1, "block": place // 40 + 1})
    return one_file(replace(case, cells=cells), folder)


ARRANGEMENTS = (
    one_file,
    no_options,
    file_for_each_person,
    sheet_for_each_person,
    pre_and_post,
    blocks_of_unequal_length,
)


def arranged(case, arrangement, folder):
    """A disguise that has taken the ids or the trial numbers stays in one file."""
    return (arrangement if {"participant", "trial"} <= set(case.names) else one_file)(case, folder)
