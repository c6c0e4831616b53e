"""What a kind is given when it is asked to open a store."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar, cast

from memadmin.base.errors import MemadminError
from memadmin.base.halt import Halt
from memadmin.config.network import Network

# The HTTP client is slow to load, so it is imported only where it is used.
if TYPE_CHECKING:
    from memadmin.net.cloudflare import Cloudflare
    from memadmin.net.transport import Settings

Access = Literal["read", "write", "delete"]  # each includes those before it
Key = TypeVar("Key", bound=Hashable)
Shared = TypeVar("Shared")


class Resources(ExitStack):
    """What the stores of one command share. Whatever is added to it is closed at the end."""

    def __init__(self, network: Network, *, notify: Callable[[str], None], halt: Halt) -> None:
        super().__init__()
        self.network = network
        self.notify = notify
        self._halt = halt
        self._shared: dict[Hashable, object] = {}

    @cached_property
    def settings(self) -> "Settings":
        from memadmin.net.transport import Settings

        network = self.network
        return Settings(
            network.timeout, network.concurrency, network.rate_limit, self.notify, self._halt
        )

    @cached_property
    def cloudflare(self) -> "Cloudflare":
        """One client for the whole command, so that it keeps to one rate limit."""
        from memadmin.net.cloudflare import Cloudflare

        api = Cloudflare(self.settings)
        self.callback(api.transport.close)
        return api

    def shared(self, make: Callable[[Key], Shared], key: Key) -> Shared:
        """Return `make(key)`, which is made only once in a command, such as a folder's lock."""
        if (make, key) not in self._shared:
            self._shared[make, key] = make(key)
        return cast(Shared, self._shared[make, key])


class Opening(NamedTuple):
    place: str  # what follows the colon in the address
    access: Access
    resources: Resources

    @property
    def may_create(self) -> bool:
        return self.access != "read"


@contextmanager
def needing(package: str, *, extra: str, program: str) -> Iterator[None]:
    """Wrap the import of a store whose client is an optional extra."""
    try:
        yield
    except ImportError:
        raise MemadminError(
            f"{program} needs {package}, which is not installed",
            code="missing-extra",
            hint=f"Install memadmin with its {extra} extra: pip install '.[{extra}]' in a clone.",
        ) from None
