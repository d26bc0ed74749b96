"""Tries the built manual in a browser, from disk: `python docs/tools/check_site.py site`.

Each term that a report prints must find its explanation among the first three hits of the search.
"""

import re
import shutil
import sys
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from bs4 import BeautifulSoup
from playwright.sync_api import sync_playwright

from motoradapt.inference.fitting.flags import Flag
from motoradapt.inference.pooling.tables import NO_SPREAD, TOO_FEW
from motoradapt.inference.statistics.summary import NOT_LEARNED
from motoradapt.models.builtin import MODELS
from motoradapt.reporting.glossary import TERMS
from motoradapt.reporting.typesetting import labels

# These are worded in sentences or made from a column's name, so the code has no list of them.
_UNLISTED = """Welch's test, paired t test, permutation test, Wald test, signed-rank test, rank-sum test, cluster test,
likelihood-ratio test, analysis of variance, Box's test, Holm, Spearman–Brown, bootstrap, skewness, excess kurtosis,
lag-1 correlation, autocorrelated, not normal, converged, does not fall, amplitude, offset, relative error, quartiles,
95% CI, bias, afast, aslow, bfast, bslow, σmeasure, σoutput, σstate, τ, τfast, τslow, coin-bias, coin-aim"""
_HEADING = re.compile("^h[1-6]$")
# A result lists its page, its best sections, and the others in a fold.
_HITS = "[...document.querySelectorAll('.md-search-result__item > a')].map(a => a.href).filter(to => to.includes('#'))"
_WATCH = """() => new Promise(done => new MutationObserver(() => setTimeout(done)).observe(
    document.querySelector('.md-search-result__list'), {childList: true}))"""


def terms() -> dict[str, str]:
    """Each search, with the term whose explanation it must find. A table's note must find that of its heading."""
    headings = {str(labels.label(name)): heading.meaning for name, heading in labels._HEADINGS.items()}
    named = [*Flag, TOO_FEW, NO_SPREAD, NOT_LEARNED, *MODELS, *TERMS, *labels._QUALIFIERS.values(), *headings]
    named += re.split(r",\s", _UNLISTED)
    notes = {str(labels.marked(note)): term for term, note in headings.items() if note}
    return notes | {str(term): str(term) for term in named}


@cache
def _explained(page: Path) -> dict[str, set[str]]:
    """By anchor, the terms that a section explains: those listed in its heading, or set in bold or italics."""
    sections = {}
    for part in BeautifulSoup(page.read_bytes(), "html.parser").article.find_all([_HEADING, "strong", "em"]):
        if _HEADING.match(part.name):
            explained = sections[part.get("id")] = set()
        pieces = re.split("[,;:] ", part.get_text().rstrip("¶").lower())
        explained |= {", ".join(pieces[i:j]) for j in range(len(pieces) + 1) for i in range(j)}
    return sections


def _hits(page, query: str) -> list[str]:
    watch = page.evaluate_handle(f"[({_WATCH})()]")
    page.fill(".md-search__input", query)
    page.keyboard.press("End")  # the search waits for a key
    watch.evaluate("([changed]) => changed")
    return page.evaluate(_HITS)[:3]


def faults(site: Path, browser):
    page, loaded = browser.new_page(), []
    page.on("request", lambda request: loaded.append(request.url))
    for width, search in ((390, ".md-header [for=__search]"), (1280, ".md-search__input")):
        page.set_viewport_size({"width": width, "height": 700})
        page.goto((site / "index.html").as_uri())
        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        if page.locator(search).first.bounding_box()["y"] < 0:
            yield f"The search scrolls out of sight at {width} px."
    page.click(search)
    page.get_by_text("Type to start searching").wait_for()
    for query, term in terms().items():
        hits = [(Path(hit.path).name, hit.fragment) for hit in map(urlsplit, _hits(page, query))]
        if not any(term.lower() in _explained(site / name)[anchor] for name, anchor in hits):
            yield f"'{query}' finds no explanation of '{term}' in {hits}."
    yield from (f"{url} is loaded from the network." for url in loaded if url.startswith("http"))


if __name__ == "__main__":
    with sync_playwright() as playwright:
        program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        chromium = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        found = list(faults(Path(sys.argv[1]).resolve(), chromium))
    print(*found, f"{len(terms())} searches, {len(found)} faults.", sep="\n")
    sys.exit(bool(found))
