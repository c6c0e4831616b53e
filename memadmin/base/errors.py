"""The errors that memadmin expects. The class decides the exit status, and `main` prints it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self


class Problem(NamedTuple):
    """One thing that is wrong, and what to do about it."""

    message: str
    hint: str


class MemadminError(Exception):
    """A check found a problem, or something failed that running again will not fix.

    `code` is a stable name for programs, `hint` is what to do next, and `details` are further
    fields of the `--json` document. None of them may hold a secret or a memory's text.
    """

    exit_status = 1
    code = "failed"

    def __init__(
        self,
        message: str,
        *,
        hint: str,
        code: str | None = None,
        details: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.code = code or self.code
        self.details = dict(details or {})
        self._parts: dict[Problem, Sequence[Problem]] = {}  # by the text that sums them up

    def made_of(self, problems: Sequence[Problem]) -> Self:
        """Have a person read these one by one. The message and the hint sum them up for JSON."""
        self._parts = {Problem(self.message, self.hint): problems}
        return self

    def problems(self) -> Sequence[Problem]:
        """Return what to print. Parts are dropped once the message or the hint says otherwise."""
        whole = Problem(self.message, self.hint)
        return self._parts.get(whole, [whole])

    def reword(self, change: Callable[[str], str]) -> None:
        """Change every text of the error, such as to take a secret out."""
        problems = [Problem(change(message), change(hint)) for message, hint in self.problems()]
        self.message, self.hint = change(self.message), change(self.hint)
        self.made_of(problems)

    def adding(self, clause: str) -> Self:
        """Return the same error with a clause after its message, such as how far the run got."""
        longer = type(self).__new__(type(self))
        vars(longer).update(vars(self), message=f"{self.message}; {clause}")
        return longer

    def to_json(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message, "hint": self.hint}


class UsageError(MemadminError):
    exit_status = 2
    code = "usage"


class BadArchive(MemadminError):
    code = "bad-archive"


class ArchiveTooNew(BadArchive):
    """An archive that only a later version can read. It is not damaged, and must be kept."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(
            f"the archive {name} needs a later version of memadmin: {cause}",
            hint="Keep the archive, and upgrade memadmin.",
        )


class Refused(MemadminError):
    """Stopped for safety, before this run wrote anything."""

    exit_status = 3
    code = "refused"

    @staticmethod
    def of_all(
        refusals: Sequence["Refused"],
        *,
        details: Mapping[str, Any],
        ending: str = "nothing was written",
    ) -> "Refused":
        """Combine several refusals into one error, so that the user can fix them all at once."""
        problems = [problem for refusal in refusals for problem in refusal.problems()]
        hints = [problem.hint for problem in problems]
        *others, last = sorted(problems, key=lambda each: hints.index(each.hint))  # as printed
        return Refused(
            "; ".join(refusal.message for refusal in refusals) + f"; {ending}",
            code=refusals[0].code,
            hint=" ".join(dict.fromkeys(refusal.hint for refusal in refusals)),
            details=details,
        ).made_of([*others, Problem(f"{last.message}; {ending}", last.hint)])


class NotVerified(MemadminError):
    """The run made its changes, but checking afterwards did not confirm the result."""

    exit_status = 4
    code = "not-verified"


class Temporary(MemadminError):
    """A failure that may pass, so that the same command is worth running again."""

    exit_status = 5
    code = "temporary"


class Interrupted(MemadminError):
    exit_status = 130
    code = "interrupted"

    def __init__(self) -> None:
        super().__init__("interrupted", hint="Run the same command again to resume.")


def still_in_quotes(what: str, *, code: str) -> MemadminError:
    return MemadminError(
        f"{what} is still in quotes",
        code=code,
        hint="Remove the quotes. A shell strips them from a value, but `docker --env-file` and "
        "the settings pages of CI services do not.",
    )


def explain(error: BaseException) -> MemadminError:
    """Turn any exception into an error that is safe to print."""
    if isinstance(error, MemadminError):
        return error
    if isinstance(error, KeyboardInterrupt):
        return Interrupted()
    if isinstance(error, EOFError):
        return MemadminError(
            "the prompt got no answer",
            code="no-input",
            hint="Type an answer at the prompt, or give the value in a way that the command's "
            "--help describes.",
        )
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return MemadminError(
            f"{place}{error.strerror or type(error).__name__}",
            code="io-error",
            hint=" ".join(getattr(error, "__notes__", ()))  # a note gives a more specific remedy
            or "Check the path, its permissions and the free space, then run this again.",
        )
    # An unforeseen exception's message may quote a secret or a memory, so give only its place.
    frame = error.__traceback__
    while frame and frame.tb_next:
        frame = frame.tb_next
    place = f" at {frame.tb_frame.f_code.co_filename}:{frame.tb_lineno}" if frame else ""
    return MemadminError(
        f"unexpected {type(error).__name__}{place}",
        code="internal-error",
        hint="This is a bug in memadmin. Please report it with this message.",
    )
