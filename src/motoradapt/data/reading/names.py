"""The names that labs give their columns, without case, spacing or punctuation."""

import re
from collections.abc import Sequence
from functools import lru_cache

from motoradapt.data.reading.cells import key

_SPELLINGS = {
    "participant": "participant subject subj sub sn pp ppid pid sid id person participantid participantnumber "
    "participantno subjectid subjectnumber subjectnum subjectno subjectnr subjid subid subnum subjnum",
    "trial": "trial trialnumber trialnum trialno trialnr trialn trialindex trialidx trials tn cycle cyclenumber",
    "perturbation": "perturbation rotation rot distortion pert perturb rotationangle rotationsize perturbationsize "
    "cursorrotation field forcefield schedule",
    "response": "response handangle handtheta ha reachangle reachdeviation reachdirection handdirection "
    "handdeviation adaptation adaptationindex",
    "error": "error err cursorerror reacherror angularerror directionerror targeterror",
    "feedback": "feedback feedbacktype feedbackmode fbmode fb",
    "clamp_error": "clamperror clampangle clampsize",
    "group": "group grp",
    "phase": "phase",
    "target": "target targetangle targetdirection thetatarget targettheta tgt",
    "hand": "hand handused arm",
    "context": "context",
    "session": "session sess sessionnumber sessionnum sessionno sessionnr day",
    "block": "block blocknumber blocknum blockno",
    "break_before": "breakbefore",
    "break_after": "breakafter",
}
SPELLINGS = {role: tuple(spellings.split()) for role, spellings in _SPELLINGS.items()}
CLAMP_FLAGS = ("clamp", "clamped", "isclamp", "clampi", "errorclamp", "clamptrial", "channel", "ischannel")
CURSOR_FLAGS = ("showcursor", "cursorvisible", "cursorshown", "visualfeedback", "vf", "fbi")
NO_CURSOR_FLAGS = ("nofeedback", "nocursor")
GAINS, MIRRORS = ("gain", "cursorgain"), ("mirror", "mirrored", "mirrorreversal")
AVERAGES = ("mean", "average", "avg", "median", "total")
STUDIES = ("dataset", "study", "experiment", "exp")
PERSON_WORDS = (*SPELLINGS["participant"], "p", "s", "vp")
SESSION_WORDS = (
    *(*SPELLINGS["session"], "ses", "week", "visit", "block", "run", "part", "tag", "sitzung", "jour", "dia", "dag"),
    *("pre", "post", "pretest", "posttest", "retest", "before", "after", "baseline", "retention", "washout"),
)
_LAST_RESORTS = ("id", "cycle", "cyclenumber", "schedule", "day")
_KNOWN = {spelling for spellings in SPELLINGS.values() for spelling in spellings}


@lru_cache(maxsize=1 << 16)
def bare(name: str) -> str:
    """The key of a column's name, without a unit such as `(deg)` or `_deg`."""
    return key(re.sub(r"(?i)\s*[(\[].*[)\]]$|[\W_](?:deg|degrees?|rad|radians?)$", "", name))


def unit_in(name: str) -> str:
    """The unit of length or pitch that a column's name ends in, as in `hand_mm` or `F1 (Hz)`, if any."""
    found = re.search(r"(?i)(?:[\W_](?!m$)|[(\[])(mm|cm|m|px|pixels|hz|mels?|cents)[)\]]?$", name)
    return found[1].lower().replace("hz", "Hz") if found else ""


def is_known(name: str) -> bool:
    return any(map(str.isalpha, name)) and bare(name) in _KNOWN  # most cells that are asked about are numbers


def parts_of(name: str) -> list[str]:
    """Its words and numbers."""
    return re.findall(r"\d+|[^\W\d_]+", name.casefold())


def points_among(columns: Sequence[str]) -> list[tuple[str, str]]:
    """The pairs that are named alike but for an x and a y."""
    by_name = {name.casefold(): name for name in columns}
    twins = [
        (name, f"{text[:i]}y{text[i + 1 :]}")
        for text, name in by_name.items()
        for i in range(len(text))
        if text[i] == "x"
    ]
    return [(name, by_name[twin]) for name, twin in twins if twin in by_name]


def speaks_of_feedback(name: str) -> bool:
    return bool(re.search(r"feedback|cursor|curseur|visi[bo]|clamp|channel|dark|^fb|fb$", key(name)))


def unnamed(position: int) -> str:
    return f"unnamed_{position + 1}"


def is_unnamed(name: str) -> bool:
    """Also as pandas and R name such columns."""
    return bool(re.fullmatch(r"unnamed_\d+|Unnamed: \d+|\.\.\.\d+", name))


def family(name: str) -> str | None:
    """What `p1` and `p002` have in common. Columns that were numbered for lack of a name have nothing."""
    is_numbered = re.search(r"\d", name) and not is_unnamed(name)
    return re.sub(r"\d+", "#", key(name)) if is_numbered else None


def named_for(role: str, columns: list[str]) -> list[str]:
    """The columns whose names are usual for the role. Names that often mean something else count only if alone."""
    fitting = [name for name in columns if bare(name) in SPELLINGS.get(role, ())]
    return [name for name in fitting if bare(name) not in _LAST_RESORTS] or fitting


def candidates(role: str, columns: list[str]) -> list[str]:
    """The columns whose names fit the role best."""
    fitting = named_for(role, columns)
    own = [name for name in fitting if bare(name) == key(role)]
    return [name for name in own if name == role] or own or fitting
