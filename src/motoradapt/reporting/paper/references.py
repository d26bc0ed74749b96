"""The works that an analysis can cite. Those that its text names make up its bibliography."""

import re
from dataclasses import dataclass, field

from motoradapt.base.text import and_list
from motoradapt.reporting.typesetting.rich import Rich, joined, rich
from motoradapt.version import __version__


@dataclass(frozen=True)
class Reference:
    """`authors` are as BibTeX has them. `named` is how a text may call on the work without a year."""

    key: str
    authors: str
    year: str
    title: str
    journal: str = ""
    volume: str = ""
    pages: str = ""
    doi: str = ""
    named: str = ""
    kind: str = "article"
    others: dict[str, str] = field(default_factory=dict)

    def is_cited_in(self, text: str) -> bool:
        surnames = [name.partition(",")[0] for name in self.authors.split(" and ")]
        forms = [and_list(surnames), *(f"{surnames[0]} {rest}" for rest in ("et al.", "and colleagues", "and others"))]
        cited = re.search(rf"\b({'|'.join(map(re.escape, forms))}),? \(?{self.year}", text)
        return bool(cited or (self.named and self.named in text))

    @property
    def written(self) -> Rich:
        authors = self.authors.replace(" and ", ", ").strip("{}") + (f" ({self.year})." if self.year else ".")
        place = joined([rich(self.journal, "italic"), self.volume, self.pages, *self.others.values()], ", ")
        title = self.title if self.title.endswith("?") else f"{self.title}."
        return joined([authors, title, place + ".", self.doi and f"doi:{self.doi}"])

    @property
    def bibtex(self) -> str:
        authors = self.authors.replace("ö", r"{\"o}").replace("ü", r"{\"u}")
        fields = {"author": authors, "title": f"{{{self.title}}}", "year": self.year}
        fields |= {"journal": self.journal, "volume": self.volume, "pages": self.pages.replace("–", "--")}
        lines = [
            f"  {name} = {{{value}}}" for name, value in (fields | {"doi": self.doi} | self.others).items() if value
        ]
        return ",\n".join([f"@{self.kind}{{{self.key}", *lines]) + "\n}\n"


# fmt: off
LIBRARY = (
    Reference(
        "akaike1974", "Akaike, H.", "1974", "A new look at the statistical model identification",
        "IEEE Transactions on Automatic Control", "19", "716–723", "10.1109/TAC.1974.1100705",
    ),
    Reference(
        "albert2022",
        "Albert, S. T. and Jang, J. and Modchalingam, S. and 't Hart, M. and Henriques, D. and Lerner, G. and "
        "Della-Maggiore, V. and Haith, A. M. and Krakauer, J. W. and Shadmehr, R.", "2022",
        "Competition between parallel sensorimotor learning systems", "eLife", "11", "e65361", "10.7554/eLife.65361",
    ),
    Reference(
        "brunner1997", "Brunner, E. and Dette, H. and Munk, A.", "1997",
        "Box-type approximations in nonparametric factorial designs",
        "Journal of the American Statistical Association", "92", "1494–1502",
    ),
    Reference(
        "ghazizadeh2005", "Ghazizadeh Ehsaei, A.", "2005", "State-space models of online acquisition in motor memory",
        named="Ghazizadeh 2005", kind="mastersthesis",
        others={"type": "Master's thesis", "school": "Johns Hopkins University"},
    ),
    Reference(
        "hansen2001", "Hansen, N. and Ostermeier, A.", "2001",
        "Completely derandomized self-adaptation in evolution strategies",
        "Evolutionary Computation", "9", "159–195", "10.1162/106365601750190398",
    ),
    Reference(
        "heald2021", "Heald, J. B. and Lengyel, M. and Wolpert, D. M.", "2021",
        "Contextual inference underlies the learning of sensorimotor repertoires",
        "Nature", "600", "489–493", "10.1038/s41586-021-04129-3",
    ),
    Reference(
        "herzfeld2014", "Herzfeld, D. J. and Vaswani, P. A. and Marko, M. K. and Shadmehr, R.", "2014",
        "A memory of errors in sensorimotor learning", "Science", "345", "1349–1353", "10.1126/science.1253138",
    ),
    Reference(
        "hesterberg2014", "Hesterberg, T. C.", "2014",
        "What teachers should know about the bootstrap: Resampling in the undergraduate statistics curriculum",
        kind="misc", others={"howpublished": "arXiv:1411.5279"},
    ),
    Reference(
        "hoffman2014", "Hoffman, M. D. and Gelman, A.", "2014",
        "The No-U-Turn sampler: Adaptively setting path lengths in Hamiltonian Monte Carlo",
        "Journal of Machine Learning Research", "15", "1593–1623",
    ),
    Reference(
        "crawford1998", "Crawford, J. R. and Howell, D. C.", "1998",
        "Comparing an individual's test score against norms derived from small samples",
        "The Clinical Neuropsychologist", "12", "482–486",
    ),
    Reference(
        "holm1979", "Holm, S.", "1979", "A simple sequentially rejective multiple test procedure",
        "Scandinavian Journal of Statistics", "6", "65–70", named="Holm's",
    ),
    Reference(
        "kim2018", "Kim, H. E. and Morehead, J. R. and Parvin, D. E. and Moazzezi, R. and Ivry, R. B.", "2018",
        "Invariant errors reveal limitations in motor correction rather than constraints on error sensitivity",
        "Communications Biology", "1", "19", "10.1038/s42003-018-0021-y",
    ),
    Reference(
        "kim2019", "Kim, H. E. and Parvin, D. E. and Ivry, R. B.", "2019",
        "The influence of task outcome on implicit motor learning", "eLife", "8", "e39882", "10.7554/eLife.39882",
    ),
    Reference(
        "kim2025", "Kim, H. E. and others", "2025",
        "A Bayesian decision-making model of implicit motor learning from internal and external errors",
        "bioRxiv", doi="10.1101/2025.01.30.635749",
    ),
    Reference(
        "kojima2004", "Kojima, Y. and Iwamoto, Y. and Yoshida, K.", "2004",
        "Memory of learning facilitates saccadic adaptation in the monkey",
        "Journal of Neuroscience", "24", "7531–7539",
    ),
    Reference(
        "kording2007", "Körding, K. P. and Tenenbaum, J. B. and Shadmehr, R.", "2007",
        "The dynamics of memory as a consequence of optimal adaptation to a changing body",
        "Nature Neuroscience", "10", "779–786",
    ),
    Reference(
        "kumar2019", "Kumar, R. and Carroll, C. and Hartikainen, A. and Martin, O.", "2019",
        "ArviZ: A unified library for exploratory analysis of Bayesian models in Python",
        "Journal of Open Source Software", "4", "1143", "10.21105/joss.01143",
    ),
    Reference(
        "lee2009", "Lee, J.-Y. and Schweighofer, N.", "2009",
        "Dual adaptation supports a parallel architecture of motor memory",
        "Journal of Neuroscience", "29", "10396–10404",
    ),
    Reference(
        "lewandowski2009", "Lewandowski, D. and Kurowicka, D. and Joe, H.", "2009",
        "Generating random correlation matrices based on vines and extended onion method",
        "Journal of Multivariate Analysis", "100", "1989–2001", "10.1016/j.jmva.2009.04.008",
    ),
    Reference(
        "maris2007", "Maris, E. and Oostenveld, R.", "2007", "Nonparametric statistical testing of EEG- and MEG-data",
        "Journal of Neuroscience Methods", "164", "177–190", "10.1016/j.jneumeth.2007.03.024",
    ),
    Reference(
        "mcdougle2015", "McDougle, S. D. and Bond, K. M. and Taylor, J. A.", "2015",
        "Explicit and implicit processes constitute the fast and slow processes of sensorimotor learning",
        "Journal of Neuroscience", "35", "9568–9579",
    ),
    Reference(
        "merkle2019", "Merkle, E. C. and Furr, D. and Rabe-Hesketh, S.", "2019",
        "Bayesian comparison of latent variable models: Conditional versus marginal likelihoods",
        "Psychometrika", "84", "802–829", "10.1007/s11336-019-09679-0",
    ),
    Reference(
        "motoradapt", "{The motoradapt developers}", "", "motoradapt: state-space models of motor adaptation",
        named=f"motoradapt {__version__}", kind="misc", others={"note": f"Version {__version__}"},
    ),
    Reference(
        "rigoux2014", "Rigoux, L. and Stephan, K. E. and Friston, K. J. and Daunizeau, J.", "2014",
        "Bayesian model selection for group studies - revisited", "NeuroImage", "84", "971–985",
    ),
    Reference(
        "schwarz1978", "Schwarz, G.", "1978", "Estimating the dimension of a model",
        "The Annals of Statistics", "6", "461–464", "10.1214/aos/1176344136",
    ),
    Reference(
        "smith2006", "Smith, M. A. and Ghazizadeh, A. and Shadmehr, R.", "2006",
        "Interacting adaptive processes with different timescales underlie short-term motor learning",
        "PLoS Biology", "4", "e179", "10.1371/journal.pbio.0040179",
    ),
    Reference(
        "stephan2009", "Stephan, K. E. and Penny, W. D. and Daunizeau, J. and Moran, R. J. and Friston, K. J.", "2009",
        "Bayesian model selection for group studies", "NeuroImage", "46", "1004–1017",
        "10.1016/j.neuroimage.2009.03.025",
    ),
    Reference(
        "tsay2022", "Tsay, J. S. and Kim, H. E. and Haith, A. M. and Ivry, R. B.", "2022",
        "Understanding implicit sensorimotor adaptation as a process of proprioceptive re-alignment",
        "eLife", "11", "e76639", "10.7554/eLife.76639",
    ),
    Reference(
        "vehtari2017", "Vehtari, A. and Gelman, A. and Gabry, J.", "2017",
        "Practical Bayesian model evaluation using leave-one-out cross-validation and WAIC",
        "Statistics and Computing", "27", "1413–1432", "10.1007/s11222-016-9696-4",
    ),
    Reference(
        "vehtari2021", "Vehtari, A. and Gelman, A. and Simpson, D. and Carpenter, B. and Bürkner, P.-C.", "2021",
        "Rank-normalization, folding, and localization: An improved R-hat for assessing convergence of MCMC",
        "Bayesian Analysis", "16", "667–718", "10.1214/20-BA1221",
    ),
    Reference(
        "wei2009", "Wei, K. and Körding, K.", "2009", "Relevance of error: What drives motor adaptation?",
        "Journal of Neurophysiology", "101", "655–664", "10.1152/jn.90545.2008",
    ),
    Reference(
        "zarahn2008", "Zarahn, E. and Weston, G. D. and Liang, J. and Mazzoni, P. and Krakauer, J. W.", "2008",
        "Explaining savings for visuomotor adaptation: Linear time-invariant state-space models are not sufficient",
        "Journal of Neurophysiology", "100", "2537–2548",
    ),
    Reference(
        "zhang2024", "Zhang, Z. and Wang, H. and Zhang, T. and Nie, Z. and Wei, K.", "2024",
        "Perceptual error based on Bayesian cue combination drives implicit motor adaptation",
        "eLife", "13", "RP94608", "10.7554/eLife.94608.3",
    ),
)
# fmt: on


def cited_in(text: str) -> list[Reference]:
    return [reference for reference in LIBRARY if reference.is_cited_in(text)]
