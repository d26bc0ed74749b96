"""A real scheduler and two worker processes, which Dask starts by spawning, on loopback."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time

import pandas as pd
import pytest
from distributed import Client, LocalCluster

import motoradapt as ma
from motoradapt.base import cluster as clusters
from motoradapt.inference.fitting import search

TRUTH = {"a": 0.97, "b": 0.15, "sd_state": 0.5, "sd_output": 3}
OWN = ma.Model("own", ["x"], [ma.learning_rate("b")], lambda x, p, t: x.x, lambda x, e, p, t: 0.97 * x.x + p.b * e)


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def test_a_cluster_run_equals_the_local_one_even_when_a_worker_is_killed(client):
    data = ma.simulate("single-state", "rebound", set=TRUTH, participants=12)
    options = {"intervals": "profile", "replicates": 699}  # enough work for more pieces than workers
    local = ma.fit(data, [OWN, "single-state"], **options)
    killed = []

    def kill_a_busy_worker():
        ids = client.run(os.getpid)
        for _ in range(6000):
            busy = [address for address, tasks in client.processing().items() if len(tasks) > 1]
            if busy:
                os.kill(ids[busy[0]], signal.SIGKILL if hasattr(signal, "SIGKILL") else signal.SIGTERM)
                return killed.append(busy[0])
            time.sleep(0.01)

    killer = threading.Thread(target=kill_a_busy_worker)
    killer.start()
    remote = ma.fit(data, [OWN, "single-state"], cluster=client.scheduler.address, **options)
    killer.join()
    assert killed
    pd.testing.assert_frame_equal(remote.fits, local.fits, check_exact=True)
    pd.testing.assert_frame_equal(remote.intervals, local.intervals, check_exact=True)
    pd.testing.assert_frame_equal(
        ma.fit(data, [OWN, "single-state"], cluster=client).fits, local.fits, check_exact=True
    )


def test_a_worker_with_another_version_is_refused(client):
    data = ma.simulate("single-state", "rebound", set=TRUTH)
    client.wait_for_workers(2)
    client.run(exec, "import motoradapt; motoradapt.__version__ = '0.0.7'")
    try:
        with pytest.raises(ma.InputError, match=r"worker at tcp://127.0.0.1:\d+ has motoradapt 0.0.7 .* restart"):
            ma.fit(data, "single-state", cluster=client)
    finally:
        client.run(exec, f"import motoradapt; motoradapt.__version__ = '{ma.__version__}'")


def test_a_worker_with_other_code_or_none_is_refused(client, monkeypatch):
    data = ma.simulate("single-state", "rebound", set=TRUTH)
    monkeypatch.setattr(clusters, "_source_digest", lambda: "edited")
    with pytest.raises(ma.InputError, match=r"but this is .*code edited"):
        ma.fit(data, "single-state", cluster=client)
    monkeypatch.undo()
    with pytest.raises(ma.InputError, match="A Dask worker lacks motoradapt"):
        list(clusters.run_on(client, [lambda: __import__("motoradapt.of_another_release")]))


def test_a_fault_in_the_work_is_not_blamed_on_the_cluster(client):
    with pytest.raises(ZeroDivisionError):
        list(clusters.run_on(client, [lambda: 1 / 0]))


def test_saved_work_suits_any_number_of_workers(client, tmp_path, monkeypatch):
    data = ma.simulate("single-state", "rebound", set=TRUTH, participants=12)
    options = {"model": "single-state", "checkpoints": tmp_path}
    first = ma.fit(data, cluster=client, **options)
    monkeypatch.setattr(search, "assess", None)
    for jobs in (1, 3, 7):
        pd.testing.assert_frame_equal(ma.fit(data, jobs=jobs, **options).fits, first.fits, check_exact=True)


def test_losing_the_scheduler_is_explained(tmp_path, command, monkeypatch):
    script = (
        "import sys; from distributed import LocalCluster\n"
        "own = LocalCluster(n_workers=0, host='127.0.0.1', dashboard_address=None)\n"
        "print(own.scheduler_address, flush=True); sys.stdin.read()"
    )
    ma.simulate("single-state", "rebound", set=TRUTH).table.to_csv(tmp_path / "a.csv", index=False)
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as scheduler:
        address, real = scheduler.stdout.readline().decode().strip(), clusters._finished
        monkeypatch.setattr(clusters, "_QUIET_SECONDS", 0)

        def killed_while_waiting(*arguments):
            threading.Timer(0.5, scheduler.kill).start()
            return real(*arguments)

        monkeypatch.setattr(clusters, "_finished", killed_while_waiting)
        status, printed = command("fit", tmp_path / "a.csv", "--cluster", address, "--out", tmp_path / "out")
    assert status == 2 and "has no workers" in printed and "The Dask scheduler was lost" in printed


def test_an_unreachable_cluster_gets_a_clear_error(monkeypatch):
    monkeypatch.setattr(clusters, "_CONNECT_SECONDS", 1)
    with socket.socket() as reserved:  # bound by us, and never listening
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(ma.InputError, match=f"No Dask scheduler answered at {address}"):
            ma.fit(ma.simulate("single-state", "rebound", set=TRUTH), cluster=address)
