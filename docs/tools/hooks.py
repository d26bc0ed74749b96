"""What MkDocs does beyond Markdown: it shows the results of each page's examples, and fills in the references."""

import base64
import json
import re
from html import escape
from pathlib import Path

import examples
import references
from bs4 import BeautifulSoup
from markdown import markdown as html_of
from mkdocs.exceptions import PluginError
from mkdocs.plugins import event_priority
from mkdocs.structure.files import File

# Comments, so that a page also reads well where its Markdown is shown as it stands.
_SHOW = re.compile(r"^<!-- show ([^\s:]+)(?::\s(.*?))?\s*-->$", re.MULTILINE | re.DOTALL)
_REFERENCE = re.compile(r"^<!-- reference (commands|python) -->$", re.MULTILINE)
_PICTURES = {".svg": "image/svg+xml", ".png": "image/png"}
# The search favours long sections, such as those of the references, over a definition.
_BOOSTS = {"glossary.md": 2, "api.md": 0.5}


def on_page_markdown(markdown, page, config, files):
    name = page.file.src_uri
    page.meta["search"] = {"boost": _BOOSTS.get(name, 1)}

    def shown(match):
        ran, (target, _, section) = examples.outcome(name, markdown), match[1].partition("#")
        path, caption = ran.folder / target, " ".join((match[2] or "").split())
        if target == "output":
            printed = ran.printed[len(examples.blocks(markdown[: match.start()])) - 1]
            return f"```text\n{printed.rstrip()}\n```"
        if not path.is_file():
            raise PluginError(f"{name} shows {target}, which its examples do not write.")
        if section:
            return _section(path, section)
        if path.suffix in _PICTURES:
            return _picture(path, caption)
        if path.suffix == ".html":
            copy = File.generated(config, f"examples/{Path(name).stem}/{target}", abs_src_path=str(path))
            files.append(copy)
            return f"[{caption}]({copy.src_uri})"
        head = path.read_text(encoding="utf-8-sig").splitlines()[:6]
        return "```text\n{}\n…\n```".format("\n".join(head))

    return _REFERENCE.sub(lambda match: getattr(references, match[1])(), _SHOW.sub(shown, markdown))


def _picture(path, caption):
    source = f"data:{_PICTURES[path.suffix]};base64,{base64.b64encode(path.read_bytes()).decode()}"
    return (
        f'<figure><img src="{source}" alt="{escape(caption.replace("`", ""))}">'
        f"<figcaption>{html_of(caption)}</figcaption></figure>"
    )


def _section(report, title):
    """The text and tables under one heading of a report."""
    heading = BeautifulSoup(report.read_bytes(), "html.parser").find("h2", string=title)
    if heading is None:
        raise PluginError(f"{report.name} has no section {title}.")
    parts = [str(part) for part in heading.find_next_siblings() if part.name not in ("figure", "details")]
    return f'<div class="excerpt" data-search-exclude>{"".join(parts)}</div>'


def on_page_content(html, **_):
    """Marks options, so that no line breaks within one."""
    return re.sub(r"(<[^>]*>)|--[a-z][\w-]*", lambda match: match[1] or f'<span class="flag">{match[0]}</span>', html)


@event_priority(-100)  # after the search has written its index
def on_post_build(config):
    """Lets the search work from disk, where a page may load only scripts. The theme's own way needs the network."""
    site = Path(config.site_dir)
    index = (site / "search/search_index.json").read_text(encoding="utf-8")
    (site / "search/search_index.js").write_text(f"var __index = {index}", encoding="utf-8")
    source = next(site.glob("assets/javascripts/workers/search.*.min.js")).read_text(encoding="utf-8")
    starter = Path(__file__).with_name("worker.js").read_text(encoding="utf-8")
    (site / "search/worker.js").write_text(f"const searchSource = {json.dumps(source)};\n{starter}", encoding="utf-8")
