"""motoradapt app: the same analyses in a browser, on this computer alone."""

import logging
import os
import secrets
import webbrowser
from pathlib import Path

from filelock import FileLock, Timeout
from werkzeug.serving import make_server

from motoradapt.base.errors import InputError
from motoradapt.base.files import remove_if_linked
from motoradapt.cli.app.folder import HIDDEN
from motoradapt.cli.app.server import application
from motoradapt.cli.app.session import Session
from motoradapt.cli.terminal import say

LOOPBACK = "127.0.0.1"


def run(no_browser: bool, folder: Path = Path(), port: int = 0, models: list[str] | None = None) -> int:
    if not 0 <= port <= 65535:
        raise InputError(f"--port takes a number up to 65535, not {port}.")
    folder.mkdir(parents=True, exist_ok=True)
    session = Session(folder.resolve(), models or [])
    # The commands that the pages show are to be run in the folder, so the app runs them there too.
    os.chdir(session.folder.path)
    remove_if_linked(lock := Path(f"{HIDDEN}.lock"))
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # it would print the secret with every request
    secret = secrets.token_urlsafe(24)
    try:
        with FileLock(lock, timeout=0), session.opened():
            server = make_server(LOOPBACK, port, application(session, secret), threaded=True)
            address = f"http://{LOOPBACK}:{server.server_port}/{secret}/"
            say(f"motoradapt is working in {session.folder.path}. Keep this window open, or press Ctrl+C to stop.")
            print(address, flush=True)
            if not no_browser:
                webbrowser.open(address)
            server.serve_forever()
    except Timeout:
        raise InputError(f"The app is already running in {session.folder.path}. Use that one, or stop it.") from None
    return 0
