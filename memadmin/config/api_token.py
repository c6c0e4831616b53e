"""Gets the Cloudflare API token from an environment's command, a file or a variable."""

from functools import lru_cache

from memadmin.base import paths, textinput
from memadmin.base.errors import MemadminError
from memadmin.base.program import Program
from memadmin.config import variables
from memadmin.config.settings_file import Environment
from memadmin.config.variables import API_TOKEN, API_TOKEN_FILE

_COMMAND = "api-token-command"
_MAX_BYTES = 16_384


def is_configured() -> bool:
    """Whether there is a token to read. This runs no command and reads no file."""
    return bool(
        variables.setting(_COMMAND)
        or variables.optional(API_TOKEN)
        or variables.optional(API_TOKEN_FILE)
    )


def read() -> str:
    environment = variables.environment()
    if environment and _COMMAND in environment.values:
        token = _from_command(environment)
    else:
        token = _from_file_or_variable()
    return variables.checked(API_TOKEN, token, purpose="a Cloudflare API token")


@lru_cache(maxsize=1)
def _from_command(environment: Environment) -> str:
    """Run the environment's command. It runs only once, because it may prompt for a password."""
    program = Program.parse(environment.values[_COMMAND], option=variables.source(API_TOKEN))
    return _token_in(program.read(limit=_MAX_BYTES, otherwise="nothing was sent"))


def _from_file_or_variable() -> str:
    from_variable = variables.trimmed(variables.text(API_TOKEN))
    if not (file := variables.optional(API_TOKEN_FILE)):
        return from_variable
    path = paths.expand(file)
    if not path.exists():  # the error does not quote it, as it could be the token itself
        raise MemadminError(
            f"{API_TOKEN_FILE} names no file that exists",
            code="unreadable-file",
            hint="Set it to the path of a file that holds the token.",
        )
    token = _token_in(textinput.read_bytes(path, what=API_TOKEN_FILE, limit=_MAX_BYTES))
    if from_variable not in ("", token):
        raise MemadminError(
            f"{API_TOKEN} and {API_TOKEN_FILE} give different tokens",
            code="two-credentials",
            hint="Unset one.",
        )
    return token


def _token_in(data: bytes) -> str:
    source = variables.source(API_TOKEN)
    token = variables.trimmed(textinput.decode(data, what=f"the token from {source}"))
    if len(token.split()) != 1:
        raise MemadminError(
            f"{source} gave {'several words or lines' if token else 'no token'}",
            code="malformed-secret",
            hint="It must give the Cloudflare API token alone, on one line.",
        )
    return token
