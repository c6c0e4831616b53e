"""Connects a job's session to the terminal: progress, the passphrase prompt and Ctrl-C."""

import getpass
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache

from memadmin.base import open_files, textinput
from memadmin.base.errors import Interrupted, MemadminError
from memadmin.base.halt import Halt
from memadmin.base.secret_patterns import MANAGER_ADDRESSES
from memadmin.cli.shared import as_of, output
from memadmin.config import variables
from memadmin.config.network import Network
from memadmin.jobs.session import Session, open_session
from memadmin.transfer.workers import Observer


class _Notes(Observer):
    def note(self, text: str) -> None:
        output.note(text)


@contextmanager
def session(
    network: Network, *, passphrase_file: str | None = None, known_passphrase: str | None = None
) -> Iterator[Session]:
    open_files.raise_limit()
    halt = Halt()

    def interrupt(number: int, _: object) -> None:
        if halt.is_set() and number != signal.SIGINT:
            return  # one request to stop can arrive twice: `timeout` also signals the whole group
        if halt.is_set():
            os._exit(Interrupted.exit_status)  # the journal has every write that is in flight
        halt.set()
        with suppress(OSError):  # the terminal may have closed
            os.write(
                2, b"\nFinishing the requests in flight. Press Ctrl-C again to stop at once.\n"
            )
        if not halt.is_graceful:
            raise KeyboardInterrupt

    with ExitStack() as stack:
        observer: Observer = _Notes()
        if sys.stderr.isatty() and not output.is_quiet():
            from memadmin.cli.shared.progress import ProgressBar

            observer = stack.enter_context(closing(ProgressBar()))
        for each in _signals_that_stop():
            stack.callback(signal.signal, each, signal.signal(each, interrupt))
        ask = cache(lambda: known_passphrase or passphrase(passphrase_file))
        yield stack.enter_context(
            open_session(network, passphrase=ask, observer=observer, halt=halt, as_of=as_of.given())
        )


def _signals_that_stop() -> Iterator[signal.Signals]:
    yield from (signal.SIGINT, signal.SIGTERM)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        yield signal.SIGHUP  # a closed terminal sends it, and `nohup` has it ignored


def passphrase(file: str | None, *, twice: bool = False) -> str:
    """Get the passphrase from the file, the variable or a prompt, without its line end."""
    if file is not None:
        data = textinput.read_bytes(file, what="the passphrase file", limit=4096)
        text = textinput.decode(data, what="the passphrase file")
    elif variables.is_set("MEMADMIN_PASSPHRASE") or not sys.stdin.isatty():
        text = variables.text("MEMADMIN_PASSPHRASE")
    else:
        text = getpass.getpass("Passphrase: ")
        if twice and text != getpass.getpass("The same again: "):
            raise _no_passphrase("the two passphrases differ")
    text = text.lstrip("\ufeff").rstrip("\r\n")
    if not text:
        raise _no_passphrase("a sealed archive needs a passphrase, and none was given")
    if "\n" in text or text.startswith(MANAGER_ADDRESSES):
        raise _no_passphrase(
            "the passphrase has several lines, or is a secret manager's address and not its value"
        )
    return text


def _no_passphrase(message: str) -> MemadminError:
    return MemadminError(
        message,
        code="bad-passphrase",
        hint="Give it on one line: in MEMADMIN_PASSPHRASE, by --passphrase-file or at the prompt.",
    )
