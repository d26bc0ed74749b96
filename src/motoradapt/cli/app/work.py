"""Work that goes on beside the pages, and can be watched and cancelled."""

import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event, Lock, Thread
from typing import Any

from motoradapt.base.errors import InputError
from motoradapt.base.progress import WATCH, CancelledError, Watch

_KEPT = 3
"""Results of each kind, so that undoing a change is quick."""


@dataclass(eq=False)
class Job:
    """Once it has `ended`, it has a `value` or a `refusal`, unless it was cancelled."""

    key: str
    watch: Watch = field(default_factory=Watch)
    ended: Event = field(default_factory=Event)
    began: float = field(default_factory=time.monotonic)
    value: Any = None
    refusal: InputError | None = None

    @property
    def state(self) -> str:
        if self.value is not None or self.refusal:
            return "refused" if self.refusal else "done"
        return "cancelled" if self.watch.is_cancelled else "busy"

    def run(self, compute: Callable[[], Any]) -> None:
        WATCH.set(self.watch)
        try:
            self.value = compute()
        except CancelledError:
            pass
        except InputError as refusal:
            self.refusal = refusal
        except OSError as error:
            self.refusal = InputError(f"{error.filename or 'A file'}: {error.strerror or error}.")
        except Exception as error:
            traceback.print_exc()
            self.refusal = InputError(
                f"motoradapt failed, by a fault of its own ({error!r}). Its window has the details."
            )
        finally:
            self.ended.set()


class Work:
    """A job's key stands for all that it depends on, so a result is never shown for other choices than its own."""

    def __init__(self) -> None:
        self._kinds: dict[str, dict[str, Job]] = {}
        self._lock = Lock()

    def job(self, kind: str, key: str, compute: Callable[[], Any]) -> Job:
        """It starts now, unless it has before. Unfinished work of its kind is no longer wanted."""
        with self._lock:
            jobs = self._kinds.setdefault(kind, {})
            if not (job := jobs.pop(key, None)):
                job = Job(key)
                Thread(target=job.run, args=[compute], daemon=True).start()
            for other in jobs.values():
                other.watch.is_cancelled = other.state in ("busy", "cancelled")
            finished = [item for item in jobs.items() if not item[1].watch.is_cancelled]
            self._kinds[kind] = dict([*finished[1 - _KEPT :], (key, job)])
            return job

    def find(self, key: str) -> Job | None:
        with self._lock:
            return next((jobs[key] for jobs in self._kinds.values() if key in jobs), None)

    def forget(self, key: str) -> None:
        with self._lock:
            for jobs in self._kinds.values():
                if job := jobs.pop(key, None):
                    job.watch.is_cancelled = True
