"""Flushes files to disk in a thread, so that the disk works while the next files are written."""

from concurrent.futures import Future, ThreadPoolExecutor

from memadmin.base import files

FILES_IN_ONE_FLUSH = 500


class Flusher:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._waiting: list[str] = []
        self._begun: list[Future[None]] = []

    def add(self, path: str) -> None:
        self._waiting.append(path)
        if len(self._waiting) == FILES_IN_ONE_FLUSH:
            self._begun.append(self._thread.submit(files.flush, self._waiting))
            self._waiting = []

    def finish(self) -> None:
        """Return once every file that was added is on disk, or else raise why it is not."""
        files.flush(self._waiting)
        for each in self._begun:
            each.result()

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
