"""Warns when the owner might never see the memories in a migration's target."""

from collections.abc import Iterator

from memadmin.migration.claims import Claim


def cautions(claim: Claim) -> Iterator[str]:
    if claim.scope is None:
        yield (
            "these memories go to the owner's personal profile. If the Worker has DEFAULT_SCOPE "
            "set, signing in opens that scope instead, and only a PAT or API key with no scope "
            "would see them"
        )
    elif not claim.scope.isascii():
        yield (
            "the scope is not ASCII. Some clients, such as Node's, can change its characters when "
            "they send it in a header, and then open another profile. Have the owner check that "
            "they see their memories"
        )
