"""The addresses that the app answers, and who may ask."""

import io
import secrets
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
from flask import Flask, Response, abort, redirect, render_template, request, send_file
from flask.typing import ResponseReturnValue

from motoradapt.base.errors import InputError
from motoradapt.base.questions import flag_of
from motoradapt.base.text import printable
from motoradapt.cli.app import chart
from motoradapt.cli.app.actions import ACTIONS, BLOCK_KINDS, Outcome
from motoradapt.cli.app.choices import Choices, offered
from motoradapt.cli.app.folder import DATA_FILES
from motoradapt.cli.app.pages import PAGES, Visit, figure_words
from motoradapt.cli.app.session import Session
from motoradapt.cli.app.suggestions import equations_of
from motoradapt.cli.app.work import Job
from motoradapt.data.reading.formats import limits
from motoradapt.data.reading.options import REPORT_ROLES, ROLES
from motoradapt.reporting.analysis import PAGE
from motoradapt.reporting.page import FILTERS, MOST_ROWS

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; font-src data:; "
    "connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'self'"
)
_LONGEST_FORM = 2_000_000
_FORMATS = {"svg": "image/svg+xml", "pdf": "application/pdf", "png": "image/png"}


def guarded(app: Callable[..., Any], secret: str) -> Callable[..., Any]:
    """Every request must bear the secret, name this computer, and come from our own pages.

    A cookie would be sent to every other port of this computer too, so the secret is in the path.
    """

    def guard(environ: dict[str, Any], respond: Callable[..., Any]) -> Any:
        host, (given, slash, rest) = environ.get("HTTP_HOST"), environ["PATH_INFO"][1:].partition("/")
        if (
            host not in [f"{name}:{environ['SERVER_PORT']}" for name in ("127.0.0.1", "localhost")]
            or environ.get("HTTP_ORIGIN", f"http://{host}") != f"http://{host}"
            or not secrets.compare_digest(given.encode(), secret.encode())
        ):
            return Response("Open the whole address that motoradapt printed.", 403, mimetype="text/plain")(
                environ, respond
            )
        return app(environ | {"SCRIPT_NAME": f"/{secret}", "PATH_INFO": slash + rest}, respond)

    return guard


def application(session: Session, secret: str) -> Callable[..., Any]:
    app = Flask(__package__)
    app.config["MAX_CONTENT_LENGTH"] = app.config["MAX_FORM_MEMORY_SIZE"] = _LONGEST_FORM
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_loader = jinja2.ChoiceLoader(
        [jinja2.PackageLoader(__package__), jinja2.PackageLoader("motoradapt.reporting")]
    )
    app.jinja_env.filters |= FILTERS | {"flag": flag_of, "equations": equations_of}
    app.jinja_env.globals |= {"offered": offered, "chart": chart, "most": MOST_ROWS, "largest": limits.FILE_BYTES}
    app.jinja_env.globals |= {"roles": (*ROLES, *REPORT_ROLES), "block_kinds": BLOCK_KINDS, "suffixes": DATA_FILES}

    @app.after_request
    def with_headers(response: Response) -> Response:
        response.headers.setdefault("Content-Security-Policy", _POLICY)
        response.headers.update(
            {"Cache-Control": "no-store", "Referrer-Policy": "same-origin", "X-Content-Type-Options": "nosniff"}
        )
        return response

    @app.errorhandler(InputError)
    def refused(error: InputError) -> ResponseReturnValue:
        return {"message": printable(error.args[0])}, 422

    @app.errorhandler(OSError)
    def failed(error: OSError) -> ResponseReturnValue:
        return refused(InputError(f"{error.filename or 'A file'}: {error.strerror or error}."))

    @app.get("/")
    def home() -> ResponseReturnValue:
        return redirect(f"{request.script_root}/data")

    @app.get(f"/<any({', '.join(PAGES)}):name>")
    def page(name: str) -> ResponseReturnValue:
        choices, history = session.history.now, session.history
        lacks = (
            ""
            if name == "data"
            else "files"
            if not choices.files
            else ""
            if name == "check" or session.is_confirmed(choices)
            else "check"
        )
        shown = {} if lacks else PAGES[name](Visit(session, choices, request.args))
        frame = {
            "page": name,
            "choices": choices,
            "lacks": lacks,
            "version": session.version(choices),
            "folder": session.folder.path,
        }
        frame |= {"can_undo": history.position > 0, "can_redo": history.position < len(history.steps) - 1}
        return printable(render_template("waiting.html" if lacks else f"{name}.html", **frame, **shown))

    @app.get("/state")
    def state() -> ResponseReturnValue:
        """A page asks for this all the time, to learn of progress, of another tab's changes and of changed files."""
        jobs = {
            key: _progress(job)
            for key in request.args.getlist("job")
            if (job := session.work.find(key)) and job.state == "busy"
        }
        return {"version": session.version(session.history.now), "busy": jobs}

    @app.post("/do/<name>")
    def do(name: str) -> ResponseReturnValue:
        outcomes: list[Outcome] = []

        def changed(choices: Choices) -> Choices:
            if request.form.get("version") != session.version(choices):
                abort(409)
            outcomes.append(ACTIONS[name](session, choices, request.form))
            return outcomes[0].choices

        if name in ("undo", "redo"):
            session.history.move(-1 if name == "undo" else 1)
        else:
            session.history.change(changed) if name in ACTIONS else abort(404)
        told = {"page": outcomes[0].page, "message": outcomes[0].message} if outcomes else {}
        return {"version": session.version(session.history.now)} | told

    @app.put("/upload")
    def upload() -> ResponseReturnValue:
        request.max_content_length = limits.FILE_BYTES
        limits.check(request.content_length or 0, limits.FILE_BYTES, "bytes", request.args["name"])
        return {"name": session.folder.add(request.args["name"], request.stream)}

    def finished(key: str) -> Any:
        if not (job := session.work.find(key)):
            abort(404, "These results are out of date. Go back, and reload the page.")
        job.ended.wait()
        return job.value or abort(404)

    @app.get("/picture/<key>")
    def picture(key: str) -> ResponseReturnValue:
        return Response(finished(key)[1], mimetype=_FORMATS["svg"])

    @app.get(f"/figure/<any(fit, describe):command>/<key>/figure.<any({', '.join(_FORMATS)}):suffix>")
    def figure(command: str, key: str, suffix: str) -> ResponseReturnValue:
        finished(key)
        job = session.figure(
            "download", session.work.find(key) or abort(404), figure_words(session.history.now, command), f".{suffix}"
        )
        return send_file(io.BytesIO(finished(job.key)[1]), _FORMATS[suffix], True, f"figure.{suffix}")

    @app.get("/saved/<key>/report.html")
    def report(key: str) -> ResponseReturnValue:
        # It has just been made by us, and carries a policy of its own.
        return send_file(finished(key) / PAGE), {"Content-Security-Policy": "frame-ancestors 'self'"}

    @app.get("/saved/<key>/paper.docx")
    def word(key: str) -> ResponseReturnValue:
        return send_file(finished(key) / "tables" / "paper.docx", as_attachment=True)

    @app.get("/saved/<key>/results.zip")
    def archive(key: str) -> ResponseReturnValue:
        return send_file(_zipped(finished(key)), as_attachment=True, download_name="results.zip")

    return guarded(app, secret)


def _progress(job: Job) -> dict[str, object]:
    return {
        "label": job.watch.label,
        "done": job.watch.done,
        "total": job.watch.total,
        "seconds": int(time.monotonic() - job.began),
    }


def _zipped(folder: Path) -> io.BytesIO:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path in sorted(folder.rglob("*")):
            archive.write(path, "results" / path.relative_to(folder))
    packed.seek(0)
    return packed
