"""What several files are to each other: people, groups, or sessions of the same people."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, permutations

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Ints, run_starts
from motoradapt.base.errors import listed
from motoradapt.base.questions import Answer, Question
from motoradapt.data.reading.cells import parse
from motoradapt.data.reading.formats.paths import file_labels
from motoradapt.data.reading.names import PERSON_WORDS, SESSION_WORDS, parts_of
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import FILE, Rows

_TOPIC = "what files are"
_SESSIONS = Answer("They are sessions of the same person or people", {"each_file": "session"})
_PEOPLE = Answer("Each file is another person", {"each_file": "participant"})
_TYPED = Answer(
    'I\'ll say what the names mean, as in "{participant}_day{session}"', {"name_pattern": "<pattern>"}, "<pattern>"
)


def check_unnamed_files(rows: Rows, options: ReadOptions, others: Sequence[Answer]) -> None:
    """Files without ids are people only on clear evidence. `others` are what else a file could be."""
    labels = file_labels(rows.files)
    patterns = _patterns(labels)
    if options.each_file is None and not _are_people(rows, labels, options):
        text = f"The files {listed(labels, 4)} name no participant. What is each file?"
        rows.ask(Question(_TOPIC, text, [*others, *patterns, _PEOPLE, _SESSIONS, _TYPED]), options, "")
    elif options.each_file == "session" and _are_crossed(labels):
        text = f"The files {listed(labels, 4)} are read as one person's, but their names vary in two ways."
        question = Question("whose sessions", f"{text} Whose are they?", [*patterns, _TYPED])
        rows.ask(question, options, "They are all one person's")


def check_shared_ids(rows: Rows, who: list[Ints], options: ReadOptions, others: Sequence[Answer]) -> None:
    """An id that is in several files may be one person or several. `who` are the ids, and their groups or studies."""
    first = np.flatnonzero(run_starts(*who, rows[FILE]))
    pairs = pd.DataFrame(np.column_stack([codes[first] for codes in who]), first).assign(file=rows[FILE][first])
    pairs = pairs.drop_duplicates()
    again = pairs.index[pairs.drop(columns="file").duplicated()]
    if again.empty or _TOPIC in options.accept:
        return
    if len(options.variable) > 1 and _are_people(rows, file_labels(rows.files), options):
        return  # sessions would be saved under one variable's name
    apart = _PEOPLE
    if pairs["file"].duplicated().any():
        # A group that the files name is kept.
        keep = {"accept": [_TOPIC]} if "group" in rows else {"each_file": "group"}
        apart = Answer("Each file is another group of people", keep)
    ids = dict.fromkeys(rows.cell(row, "participant") for row in again[:50])
    text = f"{rows.source}: the same ids ({listed(ids, 4)}) are in several files. What are the files?"
    rows.ask(Question(_TOPIC, text, [*others, _SESSIONS, apart]), options, "")


def _are_people(rows: Rows, labels: list[str], options: ReadOptions) -> bool:
    """They must begin alike, and be numbered as people. `anna` and `bob` look no different from `may` and `june`."""
    if "trial" in rows:
        spans = pd.Series(parse(rows.frame["trial"])[0]).groupby(rows[FILE]).agg(["min", "max"])
        if spans["min"].max() > spans["max"].min():
            return False
    sizes = parse(rows.frame["perturbation"])[0] if "perturbation" in rows else np.ones(len(rows.frame))
    if pd.Series(np.abs(sizes) > 0).groupby(rows[FILE]).first().nunique() > 1:
        return False
    parts = [parts_of(label) for label in labels]
    ids = [_id_in(own) for own in parts]
    # Whoever gives each file its own schedule or variable has set them apart, unless their names say otherwise.
    are_sessions = _are_crossed(labels) or any(part in SESSION_WORDS for own in parts for part in own)
    is_set_apart = max(len(options.schedule), len(options.variable)) > 1 and not are_sessions
    return is_set_apart or (all(ids) and len(set(ids)) == len(ids))


def _id_in(parts: list[str]) -> str:
    """The number after a word for a person. A lone letter counts only at the start, as `anna_s2` may be a session."""
    for i, (word, number) in enumerate(pairwise(parts)):
        if word in PERSON_WORDS and number.isdecimal() and (i == 0 or len(word) > 1):
            return number
    return ""


def _are_crossed(labels: list[str]) -> bool:
    """Whether a part recurs in some names and not in all, as in `anna_pre`, `anna_post` and `bob_pre`."""
    counts = Counter(part for label in labels for part in set(enumerate(parts_of(label))))
    return any(1 < count < len(labels) for count in counts.values())


def _patterns(labels: list[str]) -> list[Answer]:
    """An answer for each meaning that the varying parts of the names could have."""
    # Names are cut at punctuation, and failing that also at a word between numbers, as in `p1d2`.
    for cut in (r"([\W_]+)", r"([\W_]+|(?<=\d)[^\W\d_]+(?=\d))"):
        pieces = [re.split(cut, label) for label in labels]
        fields = list(zip(*pieces, strict=True)) if len(set(map(len, pieces))) == 1 else []
        varying = [i for i, texts in enumerate(fields) if len(set(texts)) > 1]
        if len(varying) > 1:
            break

    def answer(text: str, roles: dict[int, str]) -> Answer:
        pattern = (f"{{{roles[i]}}}" if i in roles else "*" if i in varying else own[0] for i, own in enumerate(fields))
        return Answer(text.format(*(fields[i][0] for i in roles)), {"name_pattern": "".join(pattern)})

    if len(varying) == 1:
        return [answer("They are one person's blocks, with no break between", {varying[0]: "block"})]
    if not varying or any(i % 2 for i in varying):
        return []
    pairs = list(permutations(varying[:3], 2))
    return [
        *(answer("'{}' is a person, and '{}' a session", {a: "participant", b: "session"}) for a, b in pairs),
        *(answer("'{}' is a group, and '{}' a person", {a: "group", b: "participant"}) for a, b in pairs[:1]),
    ]
