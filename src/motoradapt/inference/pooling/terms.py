"""The terms of `population.csv`."""

from enum import StrEnum, auto

from motoradapt.base.tables import Row


class Kind(StrEnum):
    MEAN = auto()
    SD = auto()
    DIFFERENCE = auto()
    SLOPE = auto()
    SHARED = auto()


def term_labels(kind: Kind, group: str | None = None, of: str | None = None) -> Row:
    """A term is about one `group` or everyone. A difference is `of` two groups, and a slope `of` a covariate."""
    return {"term": f"{kind}[{group or of}]" if group or of else str(kind), "kind": str(kind), "group": group}
