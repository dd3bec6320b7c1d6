"""The operating system's file locks, which end with their process, where there are any."""

import contextlib
import errno
import functools
import logging
from collections.abc import Iterator
from pathlib import Path

import filelock

from jaxrl_envs import UsageError
from jaxrl_envs.support.files import accessing

_log = logging.getLogger(__name__)

_UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)
"""What `flock` gives on Lustre mounted without it, or on NFS without its lock service."""


@contextlib.contextmanager
def holding(path: Path, folder: Path) -> Iterator[None]:
    """Holds the lock file `path`, which guards `folder`. Without locks it warns, and goes on."""
    lock = _lock(path)
    with accessing(folder, "write to"):
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise UsageError(f"another process is writing to {folder}") from None
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
            _warn_once()
            path.touch()  # It also marks the folder as a run's.
    try:
        yield
    finally:
        lock.release()


def are_missing(path: Path) -> bool:
    """Whether the file system refuses to lock `path` because it has no locks."""
    try:
        with _lock(path).acquire(blocking=False):
            return False
    except OSError as error:
        return error.errno in _UNSUPPORTED


def _lock(path: Path) -> filelock.BaseFileLock:
    # This also rules out filelock's fallback, a marker file that would outlive a killed job.
    return filelock.FileLock(path, preserve_lock_file=True)


@functools.cache
def _warn_once() -> None:
    _log.warning("this file system has no locks, so see that only one job writes to a run")
