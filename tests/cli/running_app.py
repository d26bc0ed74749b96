"""The app as a user starts it, and its pages as they meet them."""

import os
import shlex
import subprocess
import sys
import zipfile
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import expect

from motoradapt.cli import main

expect.set_options(timeout=60_000)


@dataclass
class App:
    address: str
    folder: Path
    process: subprocess.Popen


@contextmanager
def started(folder, *options):
    command = [sys.executable, "-m", "motoradapt", "app", folder, "--no-browser", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"PYTHONUTF8": "1"}) as process:
        try:
            yield App(next(line for line in process.stdout if line.startswith("http")).strip(), Path(folder), process)
        finally:
            process.terminate()


class User:
    """They click on what they can read, and wait until the page has settled."""

    def __init__(self, page, app):
        self.page, self.app = page, app

    def settled(self):
        expect(self.page.locator("body[aria-busy=true], [data-job]")).to_have_count(0)
        return self

    def click(self, name, role="button", waits=True):
        self.page.get_by_role(role, name=name).first.click()
        self.page.wait_for_load_state()
        return self.settled() if waits else self

    def go(self, step):
        self.page.locator(f"#to-{step}").click()
        self.page.wait_for_url(f"**/{step}")
        return self.settled()

    def add(self, *paths, by="Choose files"):
        with self.page.expect_file_chooser() as chooser:
            self.page.get_by_text(by).click()
        with self.page.expect_response("**/upload?*"):
            chooser.value.set_files(list(paths))
        return self.settled()

    def type(self, label, text):
        field = self.page.get_by_label(label).first
        field.fill(text)
        field.blur()
        return self.settled()

    def confirm(self):
        return self.go("check").click("Yes, this is my experiment")

    def download(self, name):
        with self.page.expect_download() as started:
            self.page.get_by_role("link", name=name).click()
        return Path(started.value.path())

    @property
    def text(self):
        return self.page.locator("main").inner_text()

    @property
    def commands(self):
        return [shlex.split(line)[1:] for line in self.page.locator("#command").inner_text().splitlines()]

    def check_command(self):
        """The command that the page shows writes the tables that it gives. Returns that command's folder."""
        words = self.commands[0]
        with zipfile.ZipFile(self.download("Download everything")) as archive, chdir(self.app.folder):
            assert main([*words, "--no-report"]) == 0
            folder = self.app.folder / words[-1]
            tables = [path.name for path in folder.glob("*.csv")] + ["analysis.toml"]
            assert len(tables) > 4
            assert [name for name in tables if archive.read(f"results/{name}") != (folder / name).read_bytes()] == []
        return folder


@contextmanager
def visiting(browser, app, width=1280):
    """A new tab, which must ask nothing of any other address, and meet no error of script or policy."""
    context = browser.new_context(viewport={"width": width, "height": 800})
    page, requests, errors = context.new_page(), [], []
    page.set_default_timeout(60_000)
    context.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
    page.goto(app.address)
    try:
        yield User(page, app).settled()
    finally:
        context.close()
    assert errors == [] and [url for url in requests if not url.startswith((app.address, "data:"))] == []
