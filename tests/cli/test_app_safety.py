"""Whom the app answers, and what it reads, writes and runs. Every request goes to the app that the test started."""

import http.client
import json
import subprocess
import sys
from urllib.parse import urlencode, urlsplit

import psutil
import pytest
from cli.running_app import started

import motoradapt as ma

CODE = "import pathlib; pathlib.Path('was-run').touch()"


class Client:
    def __init__(self, app):
        self.app, self.url = app, urlsplit(app.address)

    def ask(self, path, method="GET", body=None, prefix=None, **headers):
        connection = http.client.HTTPConnection(self.url.hostname, self.url.port, timeout=60)
        connection.request(
            method, (prefix or self.url.path) + path, body, {k.replace("_", "-"): v for k, v in headers.items()}
        )
        response = connection.getresponse()
        self.headers, answer = response.headers, (response.status, response.read().decode())
        connection.close()
        return answer

    def do(self, action, version=None, **fields):
        fields["version"] = version or json.loads(self.ask("state")[1])["version"]
        return self.ask(f"do/{action}", "POST", urlencode(fields), Content_Type="application/x-www-form-urlencoded")

    def page(self, name):
        while "data-job" in (text := self.ask(name)[1]):
            pass
        return text

    def upload(self, name, content=b"a,b\n1,2\n", **headers):
        return self.ask(f"upload?{urlencode({'name': name})}", "PUT", content, **headers)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "study").mkdir()
    table = ma.simulate("single-state", "10 at 0, 30 at 30", {"b": 0.2, "sd_output": 1}, 3).table
    table.assign(participant="private" + table["participant"]).to_csv(outside / "private.csv", index=False)
    table.assign(participant="<img src=x>" + table["participant"], **{"<script>": "<svg>"}).to_csv(
        outside / "study/mine.csv", index=False
    )
    (outside / "study/model.py").write_text(CODE)
    with started(outside / "study") as app:
        yield Client(app)


@pytest.fixture
def client(running):
    running.do("afresh")
    return running


def test_it_listens_on_loopback_only(client):
    sockets = psutil.Process(client.app.process.pid).net_connections()
    assert [each.laddr.ip for each in sockets if each.status == "LISTEN"] == ["127.0.0.1"]


@pytest.mark.parametrize(
    ("method", "path"),
    [("GET", "data"), ("GET", "static/app.js"), ("GET", "state"), ("POST", "do/undo"), ("PUT", "upload?name=a.csv")],
)
def test_every_request_needs_the_secret_our_host_and_our_origin(client, method, path):
    assert client.ask(path, method, Origin=f"http://{client.url.netloc}")[0] == 200
    wrong = [{"prefix": "/"}, {"prefix": client.url.path[:-2] + "/"}, {"Host": f"example.invalid:{client.url.port}"}]
    wrong += [{"Origin": origin} for origin in ("http://example.invalid", "null", "http://127.0.0.1:1")]
    for each in wrong:
        status, text = client.ask(path, method, **each)
        assert status == 403 and client.url.path not in text


def test_pages_may_load_nothing_from_elsewhere_and_names_stay_text(client):
    client.do("use", **{"file": "mine.csv", "as": "trials"})
    for name in ("data", "check"):
        text = client.page(name)
        assert "&lt;img src=x&gt;" in text and not any(
            tag in text for tag in ("<img src=x", "<script>", "<svg>", "http://", "https://")
        )
        assert "default-src 'none'" in client.headers["Content-Security-Policy"]


def test_nothing_outside_the_folder_is_read(client):
    folder = client.app.folder
    (folder / "link.csv").symlink_to(folder.parent / "private.csv")
    for name in ("../private.csv", folder.parent / "private.csv", "link.csv", "lin*.csv"):
        client.do("afresh")
        client.do("use", **{"file": name, "as": "trials"})
        assert "is not in the app" in (text := client.page("data")) and "privatep1" not in text
        for option in ("join", "schedule"):
            client.do("afresh")
            client.do("use", **{"file": "mine.csv", "as": "trials"})
            client.do("option", set="read", name=option, value=name)
            assert "is not in the app" in client.page("data")
    assert client.do("reopen", folder="..")[0] == 422
    assert client.ask("static/../../../../private.csv")[0] == 404


def test_uploads_stay_in_the_folder_and_replace_nothing(client):
    folder = client.app.folder
    (folder / "door").symlink_to(folder.parent, target_is_directory=True)
    before = (folder / "mine.csv").read_bytes()
    for name in (
        "../a.csv",
        "/tmp/a.csv",
        "a/../../a.csv",
        "..\\a.csv",
        "C:a.csv",
        ".hidden.csv",
        "nul.csv",
        "a.py",
        "analysis.toml",
    ):
        assert client.upload(name)[0] == 422
    assert json.loads(client.upload("door/b.csv")[1])["name"] == "added-2/door/b.csv"
    assert [json.loads(client.upload("mine.csv", content)[1])["name"] for content in (before, b"other")] == [
        "mine.csv",
        "added-2/mine.csv",
    ]
    assert (folder / "mine.csv").read_bytes() == before
    assert sorted(path.name for path in folder.parent.iterdir()) == ["private.csv", "study"]


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(client):
    status, text = client.upload("huge.csv", None, Content_Length=str(2 * 10**9))
    assert status == 422 and "limit of 1,000,000,000" in text and not (client.app.folder / "huge.csv").exists()


@pytest.mark.parametrize(
    ("action", "fields"),
    [
        ("models", {"model": "model.py:mine", "value": "on"}),
        ("option", {"set": "fit", "name": "variant", "value": "x=model.py:mine"}),
    ],
)
def test_no_code_in_the_folder_is_run(client, action, fields):
    client.do("use", **{"file": "mine.csv", "as": "trials"})
    client.do("confirm")
    client.do(action, **fields)
    assert "runs no code" in client.page("models") and not (client.app.folder / "was-run").exists()


def test_no_other_computer_can_be_named(client):
    assert client.do("option", set="fit", name="cluster", value="anything")[0] == 422


def test_a_change_from_a_page_that_is_out_of_date_is_not_made(client):
    old = json.loads(client.ask("state")[1])["version"]
    client.do("use", **{"file": "mine.csv", "as": "trials"})
    assert client.do("afresh", old)[0] == 409 and "The files were read" in client.page("data")


def test_work_survives_a_restart_and_a_model_of_ones_own_is_named_on_the_command_line(tmp_path):
    model = (
        "import dataclasses, motoradapt as ma\nmine = dataclasses.replace(ma.get_model('single-state'), name='mine')"
    )
    (tmp_path / "own.py").write_text(model)
    with started(tmp_path / "study") as app:
        Client(app).do("example")
        Client(app).do("confirm")
        second = subprocess.run(
            [sys.executable, "-m", "motoradapt", "app", app.folder, "--no-browser"],
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert second.returncode == 2 and "already running" in second.stderr
    reference = f"{(tmp_path / 'own.py').resolve()}:mine"
    with started(tmp_path / "study", "--model", reference) as again:
        Client(again).do("models", model=reference, value="on")
        assert "3 models fitted" in Client(again).page("models") and again.address != app.address


def test_other_commands_do_not_load_it():
    script = "import sys, motoradapt.api, motoradapt.cli.results; print(*{'flask', 'werkzeug'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"
