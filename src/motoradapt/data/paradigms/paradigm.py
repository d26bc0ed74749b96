"""A whole experiment, and the schedule that it gives one person."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd

from motoradapt.base.errors import InputError
from motoradapt.base.seeds import random_for
from motoradapt.data.paradigms.block import MOST_TRIALS, Block

MOST_BLOCKS = 1000
MARKS = ["_block", "_regular", "_until"]
"""Each row's block, whether it is neither a probe nor a return, and whether its block may end early."""


REPORTED = "reported"
"""A column that a paradigm may set: 0 on the trials where nothing is recorded beside the response."""


def is_reported(schedule: pd.DataFrame) -> "pd.Series[bool]":
    return schedule.get(REPORTED, pd.Series(1, schedule.index)) != 0


@dataclass(frozen=True)
class Paradigm:
    """Blocks in order. With `record="clamp"`, simulated responses are kept on clamp trials only, as forces are."""

    name: str
    blocks: Sequence[Block]
    _: KW_ONLY
    description: str = ""
    source: str = ""
    record: str = "all"

    def __post_init__(self) -> None:
        for name in ("name", "description", "source"):
            if not isinstance(getattr(self, name), str):
                raise InputError(f"A paradigm's '{name}' must be text in quotes, not {getattr(self, name)!r:.80}.")
        if self.record not in ("all", "clamp"):
            raise InputError(f"A paradigm's 'record' must be 'all' or 'clamp', not {self.record!r:.80}.")
        if not (isinstance(self.blocks, list | tuple) and all(isinstance(block, Block) for block in self.blocks)):
            raise InputError("A paradigm's blocks must be a list of motoradapt.Block.")
        object.__setattr__(self, "blocks", tuple(self.blocks))
        if not 1 <= len(self.blocks) <= MOST_BLOCKS:
            raise InputError(f"A paradigm needs from 1 to {MOST_BLOCKS:,} blocks, and this has {len(self.blocks):,}.")
        if self.most_trials > MOST_TRIALS:
            raise InputError(f"The blocks add up to {self.most_trials:,} trials, and the limit is {MOST_TRIALS:,}.")
        if self.blocks[0].until:
            raise InputError(f"{self.place(0)}: 'until' cannot end the first block, where the output starts at zero.")
        clamps = (
            "clamp" in b.settings["feedback"] or b.returns or (b.probes and b.probe_feedback == "clamp")
            for b in self.blocks
        )
        if self.record == "clamp" and not any(clamps):
            raise InputError("'record' is 'clamp', but no trial is a clamp. Add 'probes' to a block, or record 'all'.")
        self._check_columns()

    def _check_columns(self) -> None:
        settings = [block.settings for block in self.blocks]
        for name, first in {name: i for i, given in reversed(list(enumerate(settings))) for name in given}.items():
            for i, given in enumerate(settings):
                if name not in given:
                    raise InputError(f"{self.place(i)}: '{name}' is missing. Block {first + 1} has one, so all must.")
                if any(isinstance(value, str) != isinstance(settings[first][name][0], str) for value in given[name]):
                    raise InputError(f"{self.place(i)}: '{name}' mixes names and numbers. Use one kind in all blocks.")

    def place(self, index: int) -> str:
        """A block as messages name it."""
        return block_name(index, self.blocks[index].phase)

    def phase(self, index: int) -> str:
        return self.blocks[index].phase or f"block {index + 1}"

    @property
    def most_trials(self) -> int:
        """The number of rows, if no block ends early."""
        return sum(block.trials * (1 + block.returns) for block in self.blocks)

    def schedule(self, seed: int = 0) -> pd.DataFrame:
        """One person's trial table, without `participant` and `response`. The seed places probes and shuffles."""
        for i, block in enumerate(self.blocks):
            if block.until:
                raise InputError(
                    f"{self.place(i)} of paradigm '{self.name}' runs until the output crosses zero, so its length "
                    "depends on the learner. Simulate it, or remove 'until' and give the block a number of trials."
                )
        return self.longest_schedule(seed).drop(columns=MARKS)

    def longest_schedule(self, seed: int) -> pd.DataFrame:
        """The schedule if no block ends early, with the `MARKS`."""
        pieces = [block.rows(block_random(seed, i)) for i, block in enumerate(self.blocks)]
        table = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
        index = np.repeat(np.arange(len(pieces)), [len(piece["_regular"]) for piece in pieces])
        table |= {"phase": np.array([*map(self.phase, range(len(pieces)))], object)[index], "_block": index}
        if any(breaks := [block.break_before for block in self.blocks]):
            table["break_before"] = np.array(breaks)[index] & (np.diff(index, prepend=-1) > 0)
        table["_until"] = np.array([bool(block.until) for block in self.blocks])[index]
        table["trial"] = np.arange(len(index)) + 1
        first = ["trial", "perturbation", "feedback", "clamp_error", "phase"]
        return pd.DataFrame({name: table[name] for name in first} | table)


def block_random(seed: int, index: int) -> np.random.Generator:
    return random_for(seed, "schedule", index)


def block_name(index: int, phase: object) -> str:
    return f"Block {index + 1}" + (f" ({phase})" if phase and isinstance(phase, str) else "")
