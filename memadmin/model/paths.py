"""The rule for the paths that records and marks give."""

import os
import re

# An empty part, a part that is . or .., or NUL. On Windows, also a backslash or a drive.
_LEADS_OUTSIDE = re.compile(r"/\.{0,2}/|\x00" + (r"|[\\:]" if os.name == "nt" else ""))


def stays_inside(path: object) -> bool:
    """Whether a path names something below a folder, on this system."""
    return isinstance(path, str) and not _LEADS_OUTSIDE.search(f"/{path}/")
