"""The papers' experiments, and designs that identify the later models."""

from dataclasses import replace
from functools import partial
from math import log

from motoradapt.data.paradigms.block import Block
from motoradapt.data.paradigms.paradigm import Paradigm

_THESIS = "Ghazizadeh 2005"
_KOJIMA = f"Kojima, Iwamoto and Yoshida 2004, as simulated in {_THESIS}, section 2.2"
_ZARAHN = "Zarahn, Weston, Liang, Mazzoni and Krakauer 2008"

_baseline = partial(Block, phase="baseline")
_adaptation = partial(Block, phase="adaptation")
_washout = partial(Block, phase="washout")
_readaptation = partial(Block, phase="readaptation")
_reversal = partial(Block, phase="reversal")
_clamp = partial(Block, phase="clamp", feedback="clamp")
_dark = partial(Block, phase="dark", feedback="none")

_JOINED_BASELINE = _adaptation(40)
"""As in Zarahn's fits. A phase of its own would give the varying models rates that nothing determines."""

_ROTATIONS = [
    Paradigm(
        "learning-curve",
        [_baseline(40), _adaptation(160, 30)],
        description="A baseline, then one abrupt perturbation.",
    ),
    Paradigm(
        "rebound",
        [_baseline(64), _adaptation(160, 30), _reversal(16, -30), _clamp(48)],
        description="Long learning, a brief reversal, then zero-error clamps in which the first memory returns.",
        source="After Smith, Ghazizadeh and Shadmehr 2006",
    ),
    Paradigm(
        "counterperturbation",
        [_JOINED_BASELINE, _adaptation(80, 30), Block(8, -30, phase="counterperturbation"), _readaptation(80, 30)],
        description="Savings after eight trials of the opposite rotation.",
        source=_ZARAHN,
    ),
    Paradigm(
        "washout",
        [_JOINED_BASELINE, _adaptation(80, 45), _washout(40), _readaptation(80, 45)],
        description="Savings after 40 unperturbed trials.",
        source=_ZARAHN,
    ),
]

_FIELD_BASELINE = [_baseline(60), _baseline(60, probes=1 / 6)]
_FORCE_FIELDS = [
    Paradigm(
        "force-field",
        [replace(block, target=90, returns=True) for block in [*_FIELD_BASELINE, _adaptation(120, 1, probes=0.15)]],
        description="A curl field on outward reaches, with channel probes, and every return in a channel.",
        source=f"{_THESIS}, sections 1.5 and 1.7",
    ),
    Paradigm(
        "force-field-rebound",
        [*_FIELD_BASELINE, _adaptation(120, 1, probes=0.15), _adaptation(10, 1), _reversal(15, -1), _clamp(95)],
        description="The error-clamp experiment: outward reaches, with force recorded in the channel only.",
        source=f"{_THESIS}, section 2.4",
        record="clamp",
    ),
]

_LEARN_AND_UNLEARN = [_baseline(20), _adaptation(400, 1), _reversal(600, -1, until="zero")]
_REVERSALS = [
    Paradigm(
        "double-reversal",
        [*_LEARN_AND_UNLEARN, _readaptation(400, 1)],
        description="Learn, unlearn until the output is zero, relearn.",
        source=_KOJIMA,
    ),
    Paradigm(
        "double-reversal-zero-error",
        [*_LEARN_AND_UNLEARN, _washout(300), _readaptation(400, 1)],
        description="double-reversal with unperturbed trials before relearning, which wash the savings out.",
        source=_KOJIMA,
    ),
    Paradigm(
        "double-reversal-dark",
        [*_LEARN_AND_UNLEARN, _dark(300), _readaptation(400, 1)],
        description="double-reversal with darkness before relearning.",
        source=_KOJIMA,
    ),
    Paradigm(
        "anterograde-interference",
        [*_LEARN_AND_UNLEARN, Block(400, -1, phase="opposite")],
        description="Learn one field, then its opposite. The last phase begins where the output is zero.",
        source=f"{_THESIS}, section 2.5",
    ),
    Paradigm(
        "de-adaptation",
        [_baseline(20), _adaptation(130, 1), _washout(130)],
        description="Learn a field, then return to none.",
        source=f"{_THESIS}, section 2.5",
    ),
    Paradigm(
        "down-scaling",
        [_baseline(20), _adaptation(130, 1), Block(130, 0.3, phase="down-scaling")],
        description="Learn a field, then three tenths of it.",
        source=f"{_THESIS}, section 2.5",
    ),
]


def _transfer(name: str, description: str, *training: Block) -> Paradigm:
    catch_trials = _baseline(60, hand="left", probes=0.05, probe_feedback="normal", probe_perturbation=1)
    right = [replace(block, hand="right") for block in (_baseline(75), *training)]
    blocks = [_baseline(30, hand="left"), catch_trials, *right, Block(15, 1, phase="transfer", hand="left")]
    return Paradigm(f"transfer-{name}", blocks, description=description, source=f"{_THESIS}, chapter 3")


_TRANSFERS = [
    _transfer("short-sudden", "15 abrupt trials with the right hand, then a test of the left.", _adaptation(15, 1)),
    _transfer("long-sudden", "160 abrupt trials with the right hand, then a test of the left.", _adaptation(160, 1)),
    _transfer(
        "long-gradual",
        "A ramp of 145 trials and 15 at full strength with the right hand, then a test of the left.",
        _adaptation(145, 1, ramp_from=0, ramp_power=log(15) / log(145)),
        _adaptation(15, 1),
    ),
    _transfer("short-control", "transfer-short-sudden with no field on the right hand.", Block(15, phase="control")),
    _transfer("long-control", "transfer-long-sudden with no field on the right hand.", Block(160, phase="control")),
]

_TARGETS = tuple(range(0, 360, 45))
_SIZES = (2, -2, 5, -5, 10, -10, 20, -20, 45, -45)
_probed = partial(Block, target=0, probes=0.4, probe_feedback="none", probe_target=_TARGETS)
_right, _left = partial(Block, hand="right"), partial(Block, hand="left")
_FOR_LATER_MODELS = [
    Paradigm(
        "generalization",
        [
            _baseline(48, target=_TARGETS, shuffle=True),
            _probed(240, 30, phase="adaptation"),
            _probed(40, -30, phase="reversal"),
            _dark(48, target=_TARGETS, shuffle=True),
            _readaptation(96, 30, target=_TARGETS, shuffle=True),
            _washout(48, target=_TARGETS, shuffle=True),
        ],
        description="Train one target and probe eight in the dark, reverse, then train all eight.",
    ),
    Paradigm(
        "two-hands",
        [
            _baseline(40, hand=("right", "left")),
            _right(120, 30, phase="adaptation"),
            Block(30, phase="transfer", hand=("left", "right"), feedback="none"),
            _left(120, -30, phase="opposite"),
            Block(120, (30, 0, -30, 0), phase="switching", hand=("right", "left") * 2, hold=10),
            _dark(40, hand=("left", "right")),
        ],
        description="Each hand is trained in turn, and the other is tested after long and short training.",
    ),
    Paradigm(
        "two-contexts",
        [
            _baseline(40, context=("A", "B")),
            _adaptation(100, 30, context="A"),
            Block(100, -30, phase="opposite", context="B"),
            Block(160, (30, -30), phase="interleaved", context=("A", "B"), shuffle=True),
            _clamp(40, context=("A", "B")),
        ],
        description="Opposite perturbations in two cued contexts, in blocks and then interleaved.",
        source="After Lee and Schweighofer 2009",
    ),
    Paradigm(
        "evoked-recovery",
        [
            _baseline(50),
            _adaptation(125, 30),
            _reversal(15, -30),
            _clamp(2),
            Block(2, 30, phase="evoking"),
            _clamp(146),
        ],
        description="A rebound design in which two trials of the first perturbation bring its memory back at once.",
        source="After Heald, Lengyel and Wolpert 2021",
    ),
    Paradigm(
        "clamp-sizes",
        [_baseline(40), _clamp(400, clamp_error=_SIZES, hold=20, shuffle=True), _dark(40)],
        description="Visual clamps from 2 to 45 degrees, both ways, 20 trials at a time.",
        source="After Kim, Morehead, Parvin, Moazzezi and Ivry 2018",
    ),
    Paradigm(
        "long-washout",
        [_JOINED_BASELINE, _adaptation(80, 30), _washout(300), _readaptation(80, 30)],
        description="Savings after a washout that outlasts the slow process.",
    ),
    Paradigm(
        "three-phases",
        [
            replace(block, phase=phase)
            for phase in ("first", "second", "third")
            for block in (Block(20), Block(80, 30), Block(10, -30), _clamp(30))
        ],
        description="A short rebound design three times over, so that each phase determines all of its own rates.",
    ),
    Paradigm(
        "breaks",
        [
            _baseline(40),
            _adaptation(40, 30),
            *[_adaptation(30, 30, break_before=True)] * 4,
            _reversal(16, -30),
            _clamp(24),
            _clamp(24, break_before=True),
        ],
        description="rebound with five rests, which show how much a break forgets.",
    ),
    Paradigm(
        "timescales",
        [
            _baseline(40),
            _adaptation(400, 30),
            _dark(100),
            _reversal(60, -30),
            _readaptation(8, 30),
            _clamp(150),
            Block(240, (30, -30, 0), phase="switching", hold=8, shuffle=True),
        ],
        description="Long, middling and brief blocks, for models with more than two rates.",
    ),
]

_AIMED = [_baseline(40), _adaptation(120, 45), _washout(40), Block(80, -45, phase="opposite"), _washout(40)]
_with_withheld_aims = partial(
    replace, feedback=("normal",) * 7 + ("none",), columns={"aiming": (1,) * 7 + (0,), "reported": 0}
)
_ALBERT = "After Albert and others 2022"
_FOR_COMPONENTS = [
    Paradigm(
        "aim-reports",
        _AIMED,
        description="Two opposite rotations, with the aim reported on every trial.",
        source=_ALBERT,
    ),
    Paradigm(
        "withheld-aim",
        [_with_withheld_aims(block) for block in _AIMED],
        description="The same with no reports. On every eighth trial, the aim is withheld and there is no feedback.",
        source=_ALBERT,
    ),
    Paradigm(
        "hit-and-miss",
        [
            _baseline(20, columns={"hit": 1}),
            *(
                _clamp(trials, clamp_error=error, columns={"hit": hit})
                for trials, error, hit in ((80, 3.5, 1), (100, 3.5, 0), (100, 3.5, 1), (60, -3.5, 0))
            ),
            _dark(60, columns={"hit": 0}),
        ],
        description="A small visual clamp, while the target's size makes the cursor hit it or miss it.",
        source="After Kim, Parvin and Ivry 2019",
    ),
    Paradigm(
        "felt-hand",
        [_baseline(40), _clamp(400, clamp_error=_SIZES, hold=16, shuffle=True, probes=0.2, probe_feedback="none")],
        description="Visual clamps of ten sizes among dark trials, with the felt hand reported on every trial.",
        source="After Tsay, Kim, Haith and Ivry 2022",
    ),
]

_ALL = (*_ROTATIONS, *_FORCE_FIELDS, *_REVERSALS, *_TRANSFERS, *_FOR_LATER_MODELS, *_FOR_COMPONENTS)
PARADIGMS = {paradigm.name: paradigm for paradigm in _ALL}
