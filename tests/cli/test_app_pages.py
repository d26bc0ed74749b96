"""A page is made while its work goes on."""

from contextvars import copy_context
from functools import partial

import pytest
from werkzeug.test import Client

from motoradapt.cli.app import pages, server, work
from motoradapt.cli.app.session import Session


@pytest.mark.parametrize("name", pages.PAGES)
def test_work_that_ends_while_a_page_is_made_is_shown_by_the_next(name, tmp_path, monkeypatch):
    held, render = [], server.render_template

    def render_after_the_work(*arguments, **context):
        while held:
            held.pop(0)()
        return render(*arguments, **context)

    class HeldThread:
        def __init__(self, target, args, daemon):
            self.start = lambda: held.append(lambda: copy_context().run(target, *args))

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pages, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(work, "Thread", HeldThread)
    monkeypatch.setattr(server, "render_template", render_after_the_work)
    client = Client(server.application(Session(tmp_path, ()), "secret"))
    ask = partial(client.open, base_url="http://localhost:8000")
    for action in ("example", "confirm"):
        ask(f"/secret/do/{action}", method="POST", data={"version": ask("/secret/state").json["version"]})

    shown = [ask(f"/secret/{name}") for _ in range(5)]
    assert [page.status_code for page in shown] == [200] * 5
    assert "data-job" in shown[0].text and "data-job" not in shown[-1].text
    assert all("data-job" in page.text or page.text == shown[-1].text for page in shown)
