"""The names that files of results have had. Where a manifest is lost, they say which files may be an analysis's."""

import re
from pathlib import Path

SUBFOLDERS = ("tables", "figures")
_TABLES = (
    "anova|anova_by_measure|changes|clusters|exponentials|learning_curves|mean_exponentials|means|single_trial|values|"
    "window_contrasts|windows|"
    "averaged|checks|claims|comparison|confusion|contrasts|correlations|curves|data|draws|effects|estimates|explained|"
    "exposures|fits|fits_alone|flags|generalization|intervals|likelihood_ratios|matched|measures|needed|pairwise|parameters|"
    "population|posterior_contrasts|posterior_correlations|posterior_population|power|prediction|priors|ranking|"
    "reliability|sampling|summary|targets|tests|trials|unseen_people"
)
_FIGURES = (
    "correlations|exponentials|single-trial|"
    "clamp-sizes|comparison|confusion|contexts|curves|darkness|double-reversal|error-clamp|generalization|innovations|"
    "interference|intervals|learning|likelihood-ratios|mean-trackers|measures|parameters|participants|posterior|"
    "posterior-curves|power|prior-curves|ranking|rate-constants|reading|recovery|savings-fading|sequential|shrinkage|"
    "simulations|single-state|states|summary|superposition|trade-offs|transfer|unlearning|untrained-targets|"
    "zarahn-protocol"
)
# The notes.txt of `power` and `recover` is left out, since a file of that name is more often the user's.
RESULT_NAME = re.compile(
    rf"report\.html|result\.json|analysis\.toml|decisions\.txt|posterior(-\d+)?\.nc|({_TABLES})\.csv|"
    rf"tables/(({_TABLES}|paper)\.(csv|tex)|paper\.docx|references\.bib)|"
    rf"figures/({_FIGURES})(-\w+)?(-\d+)?\.svg"
)


def named_like_results(folder: Path) -> list[str]:
    paths = [path for inner in ("", *SUBFOLDERS) for path in (folder / inner).glob("*") if path.is_file()]
    return sorted(filter(RESULT_NAME.fullmatch, (path.relative_to(folder).as_posix() for path in paths)))
