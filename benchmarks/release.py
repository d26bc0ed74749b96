"""Time a released version, in a process of its own that waits between requests.

`MOTORADAPT_RELEASE` is the Python path that holds it, as after `pip install --target FOLDER` in a checkout of it.
"""

import os
import pickle
import subprocess
import sys
from contextlib import contextmanager

_SERVER = """
import pickle, sys, time
import motoradapt as ma
while request := pickle.load(sys.stdin.buffer):
    data, times = ma.read(request[0], sign="same"), []
    for _ in range(2):
        began = time.process_time()
        fits = ma.fit(data, "two-rate", outliers="keep", jobs=1).fits
        times.append(time.process_time() - began)
    pickle.dump((min(times), fits), sys.stdout.buffer)
    sys.stdout.flush()
"""


@contextmanager
def released():
    """Yields a function of a trial table, which gives the better of two times of its two-rate fit, and the fits."""
    if not os.environ.get("MOTORADAPT_RELEASE"):
        sys.exit("This benchmark runs beside release 0.1.0. Set MOTORADAPT_RELEASE to the folder that holds it.")
    environment = os.environ | {"PYTHONPATH": os.environ["MOTORADAPT_RELEASE"], "OPENBLAS_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", _SERVER], env=environment, **pipes) as process:

        def fit(table):
            pickle.dump((table,), process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)

        yield fit
        pickle.dump((), process.stdin)
