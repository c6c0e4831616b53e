"""What a user is told about a wrong command line."""

import pytest


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("store search Ada n.jsonl", "such as archive:n.jsonl for a backup"),
        ("store search Ada n.jsonl", "`memadmin store search TEXT STORE...`"),
        ("store show billing.md", "`memadmin store show STORE NAME`"),
        ("store show billing.md memory-tool:a", "`memadmin store show STORE NAME`"),
        ("store backup memory-tool:a", "`memadmin store backup STORE DESTINATION`"),
        ("store synk", "Did you mean `memadmin store sync`?"),
        ("backup", "Did you mean `memadmin store backup`?"),
        ("bakup", "Did you mean `memadmin store backup`?"),
        ("tokn list", "Did you mean `memadmin token`?"),
        ("migrate legacy", "Did you mean `memadmin migrate legacy-scope`?"),
        ("store verify", "Did you mean `memadmin token verify` or `memadmin archive verify`?"),
        ("xyzzy", "hint: See `memadmin --help`."),
        ("token mint --user-id a", "Missing --id, --permissions and --expires."),
        ("token rotate ci", "Missing --overlap and --expires."),
        ("token rotate ci --overlap 1h", "Missing --expires."),
        (
            "token rotate --expiring-within 9d --expires 1y --registry r",
            "--overlap, and a --deliver",
        ),
        ("migrate legacy-scope", "Missing --owner-sub and either --logical-scope or --personal."),
        ("migrate undo --personal", "Missing --owner-sub."),
        ("archive reseal", "Missing FILE|DIR and --new-passphrase-file."),
        ("archive reseal a", "Missing --new-passphrase-file."),
        ("store copy memory-tool:a", "Missing TARGET."),
        ("migrate undo --user-id ada", "with --owner-sub"),
        ("token mint --id a --user-id a --permissions read --expires 90 --registry r", "a unit"),
    ],
)
def test_a_mistyped_command_is_told_what_to_write(memadmin, command, said):
    assert said in memadmin(*command.split()).expect(2).err
