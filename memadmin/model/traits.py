"""How a kind of store behaves. The planners ask this, and never the kind's name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Traits:
    """How a kind of store behaves. The defaults describe a folder or a database."""

    assigns_ids: bool = False  # it names each record itself, so it can hold one content twice
    safe_to_resend: bool = True  # sending a write twice cannot store the record twice
    listing_may_lag: bool = False  # a listing may not show the latest changes yet
    hides_older: bool = False  # a new record can hide an older one on the same topic
    remote: bool = False  # each read is a request, so a known version is never read again
    parallel: bool = False  # calls may be made from several threads at once
    lists_labels: bool = False  # a listing can give each record's label without reading it
    logs_versions: bool = False  # so an earlier version is back only if someone wrote it again
    # It holds only so much in all. So deletions go first, and a replacement may not fit either.
    has_limited_room: bool = False
