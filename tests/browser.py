"""A real browser, and the explorer in it as a user meets it."""

import shlex
import shutil
from contextlib import contextmanager

import numpy as np
from playwright.sync_api import sync_playwright

from motoradapt.models.tracing import trace

_PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, _PROGRAMS)), None)


@contextmanager
def launched():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


@contextmanager
def opened(browser, path, width=1100, height=20, **settings):
    """The page, which must load nothing else and write nothing to the console. A low window saves painting."""
    # A new context costs most of a second, so pages share one where they can.
    context = browser.contexts[0] if browser.contexts and not settings else browser.new_context(**settings)
    page = context.new_page()
    page.set_viewport_size({"width": width, "height": height})
    page.set_default_timeout(30_000)
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.goto(path.as_uri())
    try:
        yield page
    finally:
        (context if settings else page).close()
        assert errors == []
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]


def suited(model):
    """A built-in paradigm that sets the columns which the model reads."""
    columns = {"target": "generalization", "hand": "two-hands", "context": "two-contexts", "hit": "hit-and-miss"}
    read = trace(model, dict.fromkeys(model.sizing_columns, (0.0, 45.0))).columns
    return next((columns[name] for name in (*model.sizing_columns, *read) if name in columns), "rebound")


class Controls:
    """Many changes go through the page's own menus and boxes, without the wait that Playwright adds to each."""

    def __init__(self, page):
        self.page = page
        page.wait_for_selector("#explorer .figure svg")

    def _call(self, body, given=None):
        """`enter` gives a control a value, as typing or choosing does."""
        enter = """const enter = (control, value) => {
            control.value = value;
            for (const kind of ["input", "change"]) control.dispatchEvent(new Event(kind));
        };"""
        return self.page.evaluate(
            f"given => {{ const root = document.getElementById('explorer'); {enter} {body} }}", given
        )

    def choose(self, menu, name):
        """Menu 0 has the people or paradigms, and 1 and 2 the models."""
        self._call(
            """const menu = root.querySelectorAll("select")[given[0]];
            enter(menu, [...menu.options].find((option) => option.text.replace(/-edited$/, "") === given[1]).value);""",
            [menu, name],
        )

    def type(self, values):
        self._call(
            """const boxes = () => [...root.querySelectorAll("input, textarea")];
            for (const [label, text] of given) enter(boxes().find((box) => box.ariaLabel === label), text);""",
            [[label, str(value)] for label, value in values.items()],
        )

    def shuffle(self, random, spread=25):
        """Drag each slider by up to so many of its 200 notches."""
        self._call(
            """const ranges = root.querySelectorAll(".card-0 [type=range]");
            ranges.forEach((range, i) => enter(range, +range.value + given[i]));""",
            random.integers(-spread, spread + 1, 200).tolist(),
        )

    def values(self):
        return dict(self._call("return [...root.cards[0].values];"))

    def press(self, name):
        self.page.locator("#explorer button", has_text=name).first.dispatch_event("click")

    def lines(self):
        """The expected response, any further outputs and the states, by name."""
        pairs = self._call(
            """const { curves, outputs, states } = root.cards[0].now;
            const named = ["response", ...outputs].map((name, k) => [name, curves[k]]);
            return [...named, ...states.map(({ name, values }) => [`true_${name}`, values])]
                .map(([name, values]) => [name, values.join(" ")]);"""
        )
        return {name: np.array(text.split(), dtype=float) for name, text in pairs}

    def scores(self):
        return self._call("return root.cards[0].now.scores.map(({ value }) => value);")

    def clipped(self):
        """The boxes and cells whose text does not fit."""
        return self._call(
            """return [...root.querySelectorAll("input:not([type=range]), .blocks textarea, td, .outcome")]
                .filter((box) => box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight + 1)
                .map((box) => box.value ?? box.textContent);"""
        )

    def rows(self):
        return self._call("return JSON.stringify(root.cards[0].now.rows.map(Object.fromEntries));")

    def copied(self, flag):
        """The words of the command that the page suggests, and of the options."""
        self.press(f"Copy --{flag}")
        copied = self.page.locator(".card-0 .copied")
        return shlex.split(copied.locator("code").text_content())[1:], copied.locator("textarea").input_value()

    def paste(self, flag, command, *also, **paths):
        """Run the suggested command with the copied options, and `paths` for its words in capitals."""
        words, options = self.copied(flag)
        assert "'" not in options  # cmd.exe knows no single quotes
        status, printed = command(*(paths.get(word, word) for word in words), *shlex.split(options), *also)
        assert status == 0, printed
