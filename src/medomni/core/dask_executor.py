"""Runs functions on Dask workers. Only file names cross Dask's sockets, which by default anyone can read.

Functions, arguments, results and errors can hold patient data, so they go through a private shared folder.
"""

import functools
import itertools
import logging
import pickle
import shutil
import tempfile
import traceback
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from medomni import __version__
from medomni.core.errors import MedOmniError
from medomni.core.extras import install_command
from medomni.core.files import atomic_file
from medomni.core.workers import ClusterError, is_worker

_log = logging.getLogger(__name__)

try:
    import cloudpickle
    import distributed
except ImportError:
    raise MedOmniError(
        f"A scheduler needs Dask. Run `{install_command('dask')}`, and the like on every machine."
    ) from None

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_CONNECT_SECONDS = 10
_RESUME = "Then run the same command again."


def _write(path: Path, value: object) -> Path:
    with atomic_file(path) as partial:
        partial.write_bytes(cloudpickle.dumps(value))
    return path


def _read(path: Path) -> Any:
    return pickle.loads(path.read_bytes())


def _work(job_name: str, release: str) -> str | None:
    """Runs on a worker. Returns what is wrong with the worker, if anything is."""
    job = Path(job_name)
    if release != __version__:
        return f"has MedOmni {__version__}, not {release}. Install the same release on every machine."
    if not job.exists():
        return f"cannot see {job.parent.parent}. Keep it, and the data, on a file system that all share."
    try:
        if not job.with_suffix(".result").exists():
            _write(job.with_suffix(".result"), _outcome(job))
    except Exception as error:  # Only its kind: Dask would send and log its text, and its cause's.
        return f"could not write its result ({type(error).__name__}). Is {job.parent.parent} full?"
    return None


def _outcome(job: Path) -> tuple[object, BaseException | None]:
    is_worker.set(True)
    try:
        function, arguments, options = _read(job)
        return _read(function)(*arguments, **options), None
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in polars is no Exception, and can quote values.
        where = f"On a worker:\n{traceback.format_exc()}"
        try:
            copy = pickle.loads(cloudpickle.dumps(error))
        except Exception:
            copy = RuntimeError(repr(error))
        copy.add_note(where)
        return None, copy


def _security_for(address: str) -> object:
    """The certificates of the caller's own client, if it has one there; else those of Dask's config."""
    with suppress(ValueError):
        if (own := distributed.default_client()).scheduler.address == address:
            return own.security
    return None


class DaskExecutor(Executor):
    def __init__(self, address: str, shared: Path) -> None:
        logging.getLogger("distributed").setLevel(logging.ERROR)
        try:
            self._client = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False, security=_security_for(address)
            )
        except (OSError, ValueError, TypeError):
            raise ClusterError(
                f"No Dask scheduler answers at {address}. Start one, check its certificates if it has TLS, "
                "or use the scheduler `local` to work on this machine."
            ) from None
        if not self._client.nthreads():
            _log.info(f"Waiting for a worker to join {address}.")
        self._pool = self._client.get_executor(pure=False)
        shared.mkdir(parents=True, exist_ok=True)
        self._folder = Path(tempfile.mkdtemp(dir=shared.resolve(), prefix=".jobs-"))
        self._numbers = itertools.count()
        # A function's closure can be large, and is the same for every item of a map.
        self._functions: dict[int, tuple[object, Path]] = {}

    def submit(
        self, function: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Future[Result]:
        job = self._folder / f"{next(self._numbers)}.job"
        if id(function) not in self._functions:
            self._functions[id(function)] = function, _write(job.with_suffix(".function"), function)
        _write(job, (self._functions[id(function)][1], args, kwargs))
        outcome, remote = Future[Result](), self._pool.submit(_work, str(job), __version__)
        outcome.add_done_callback(lambda _: remote.cancel())
        remote.add_done_callback(functools.partial(_settle, outcome, job))
        return outcome

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._pool.shutdown(wait=wait and not cancel_futures)
        self._client.close()
        shutil.rmtree(self._folder, ignore_errors=True)


def _settle(outcome: Future[Any], job: Path, remote: Future[str | None]) -> None:
    if outcome.cancelled() or not outcome.set_running_or_notify_cancel():
        return
    try:
        outcome.set_result(_result(job, remote))
    except BaseException as error:
        outcome.set_exception(error)


def _result(job: Path, remote: Future[str | None]) -> Any:
    try:
        fault = remote.result()
    except distributed.KilledWorker:
        raise ClusterError(f"Workers keep dying on one job. Give each more memory. {_RESUME}") from None
    except Exception as error:
        raise ClusterError(
            f"The cluster failed: {type(error).__name__}. Check that the scheduler is running, and that it "
            f"and every worker have MedOmni {__version__}. {_RESUME}"
        ) from error
    if fault:
        raise ClusterError(f"A worker {fault} {_RESUME}")
    result, failure = _read(job.with_suffix(".result"))
    job.unlink()
    job.with_suffix(".result").unlink()
    if failure:
        raise failure
    return result
