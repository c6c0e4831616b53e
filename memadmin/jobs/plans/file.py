"""The file that `--save-plan` writes. `schemas/plan-v1.schema.json` describes it."""

import hashlib
import json
import socket
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from memadmin.base import files, json_input, schema, textinput, times
from memadmin.base.allow import Allow
from memadmin.base.errors import MemadminError, Refused
from memadmin.config import variables
from memadmin.config.network import Network
from memadmin.jobs.plans.retirement import PlannedRetirement
from memadmin.migration.claims import Claim, Migration, migration_for
from memadmin.model.selection import Selection
from memadmin.transfer.approval import Snapshot
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.plan.model import Action, Create, Delete, Note, PutBack, Update
from memadmin.transfer.plan.policy import CopyPolicy
from memadmin.transfer.undo.policy import UndoPolicy

VERSION = 1
MAX_BYTES = 256 << 20
_TYPE = "memadmin-plan"

AnyPolicy = CopyPolicy | SyncPolicy | UndoPolicy
Command = Literal[
    "migrate legacy-scope",
    "migrate batch",
    "migrate undo",
    "migrate retire",
    "store sync",
    "store copy",
    "store restore",
    "store undo",
]

# The fields of the policies that a plan saves, by their names in the file.
OPTIONS = {
    "precopy": "precopy",
    "merge": "merge",
    "prune": "prune",
    "reopen": "reopen",
    "acceptSuperseded": "accept_superseded",
    "verify": "verify",
    "settle": "settle",
    "private": "private",
    "skipUnfit": "skip_unfit",
    "includeExpired": "include_expired",
    "deleteLastCopies": "delete_last_copies",
}
# These are in the file only if they were given.
OPTIONS_IF_GIVEN = {
    "includeErased": "include_erased",
    "overwrite": "overwrite",
    "exact": "exact",
    "backup": "backup",
    "delete": "delete",
    "maxDelete": "max_delete",
    "onConflict": "on_conflict",
    "recreate": "recreate",
    "twoWay": "two_way",
    "secrets": "secrets",
    "userId": "user_id",
    "screensOneKind": "screens_one_kind",
}
_DEFAULTS = vars(CopyPolicy()) | vars(SyncPolicy()) | vars(UndoPolicy())
_ACTIONS = {"create": Create, "update": Update, "put-back": PutBack, "delete": Delete}


@dataclass(frozen=True)
class Addresses:
    """The addresses with which `plan apply` opens the stores of a `store` command."""

    source: str
    target: str
    profile: str | None


@dataclass(frozen=True)
class PlannedJob:
    """The plan for one source and one target."""

    source: str  # the identities of the stores
    target: str
    subject: Migration | Addresses
    snapshot: Snapshot
    line: int | None = None  # in the manifest
    is_final: bool = False  # an earlier run verified it, so it will be left alone
    unrelated: int = 0  # records that only the target has
    notes: Sequence[Note] = ()
    lost_fields: Sequence[str] = ()  # what the target has no place for
    unclaimed: int = 0  # memories of a split profile that no row claims


@dataclass(frozen=True)
class Cloudflare:
    api_base_url: str
    account_id: str

    @classmethod
    def current(cls) -> "Cloudflare":
        return cls(variables.api_base_url(), variables.account_id())


@dataclass(frozen=True)
class Embedding:
    """Where the texts go to be embedded."""

    url: str
    model: str

    @classmethod
    def of(cls, network: Network) -> "Embedding | None":
        url, model = network.embed_url, network.embed_model
        return cls(url, model) if url and model else None


@dataclass(frozen=True)
class SavedPlan:
    command: Command
    policy: AnyPolicy
    jobs: Sequence[PlannedJob]
    cloudflare: Cloudflare | None  # None if no store is reached through Cloudflare's API
    namespace: str | None = None
    manifest_digest: str | None = None
    attested: bool = False  # whether its author confirmed that each owner is the only one
    environment: str | None = field(default_factory=variables.environment_name)
    created_at: str = field(default_factory=lambda: times.iso(times.now()))
    user: str = field(default_factory=variables.operator)
    host: str = field(default_factory=socket.gethostname)
    warnings: Sequence[str] = ()  # as its author saw them
    embedding: Embedding | None = None
    selection: Selection = field(default_factory=Selection)
    retirement: PlannedRetirement | None = None

    @property
    def needs_attestation(self) -> bool:
        return self.command in ("migrate legacy-scope", "migrate batch")

    @property
    def is_undo(self) -> bool:
        return isinstance(self.policy, UndoPolicy)

    @cached_property
    def digest(self) -> str:
        """The hash of the plan's content. Reformatting the file does not change it."""
        return hashlib.sha256(json.dumps(self._fields(), sort_keys=True).encode()).hexdigest()

    def to_json(self) -> dict[str, object]:
        return {"type": _TYPE, "version": VERSION, "digest": self.digest, **self._fields()}

    def _fields(self) -> dict[str, object]:
        values = _DEFAULTS | vars(self.policy)
        options = {name: values[each] for name, each in OPTIONS.items()}
        for name, each in OPTIONS_IF_GIVEN.items():
            if values[each] != _DEFAULTS[each]:
                options[name] = values[each]
        if self.policy.allowed:
            options["allow"] = sorted(self.policy.allowed)
        return {
            "command": self.command,
            "createdAt": self.created_at,
            "user": self.user,
            "host": self.host,
            "environment": self.environment,
            "apiBaseUrl": self.cloudflare and self.cloudflare.api_base_url,
            "accountId": self.cloudflare and self.cloudflare.account_id,
            "namespace": self.namespace,
            "options": options | {"settle": float(self.policy.settle)},
            **({} if self.selection.is_everything else {"selection": self.selection.to_json()}),
            "manifestDigest": self.manifest_digest,
            "attested": self.attested,
            "warnings": self.warnings,
            **({"embedding": vars(self.embedding)} if self.embedding else {}),
            **({"retirement": self.retirement.to_json()} if self.retirement else {}),
            "jobs": [_job_to_json(job) for job in self.jobs],
        }


def check_destination(path: Path) -> None:
    """Check that a plan can be saved here. Call it first, so that a wrong path wastes no work."""
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(200)
        if start and _TYPE.encode() not in start:
            raise Refused(
                f"{path} exists and is not an earlier plan; nothing was written",
                code="file-exists",
                hint="Choose another name.",
            )
    elif path.exists() or not path.resolve().parent.is_dir():
        raise MemadminError(
            f"the plan cannot be saved as {path}",
            code="io-error",
            hint="Name a file in a folder that exists.",
        )


def save(plan: SavedPlan, path: Path) -> None:
    check_destination(path)  # again, since another file may have taken the name meanwhile
    files.replace(path, json.dumps(plan.to_json(), indent=1).encode() + b"\n")


def load(path: str) -> SavedPlan:
    from jsonschema import Draft202012Validator

    data = textinput.read_bytes(path, what="the plan", limit=MAX_BYTES)
    try:
        fields = json_input.loads(textinput.decode(data, what="the plan"))
    except json_input.TooManyValues as error:
        raise _bad(f"the plan {path} is too large: {error}", "Plan fewer records.") from None
    except ValueError:
        fields = None
    if not isinstance(fields, dict) or fields.get("type") != _TYPE:
        raise _bad(f"{path} is not a plan, or is cut short", "Give a file that --save-plan wrote.")
    if fields.get("version") != VERSION:
        raise _bad(f"{path} is in a later format than this memadmin reads", "Upgrade memadmin.")
    edited = _bad(f"the plan {path} was edited or damaged after it was saved", "Save a new one.")
    if not Draft202012Validator(schema.load("plan-v1")).is_valid(fields):
        raise edited
    try:
        plan = _plan_from_json(fields)
    except Refused:  # it names a migration that cannot be planned
        raise edited from None
    if json.loads(json.dumps(plan.to_json())) != fields:  # this checks the digest too
        raise edited
    return plan


def _bad(message: str, hint: str) -> MemadminError:
    return MemadminError(message, code="bad-plan", hint=hint)


def _job_to_json(job: PlannedJob) -> dict[str, object]:
    subject = job.subject
    return {
        "source": job.source,
        "target": job.target,
        "line": job.line,
        "migration": {**subject.to_json(), "otherRowsSessions": subject.other_rows_sessions}
        if isinstance(subject, Migration)
        else None,
        "addresses": vars(subject) if isinstance(subject, Addresses) else None,
        "final": job.is_final,
        "unrelated": job.unrelated,
        "unclaimed": job.unclaimed,
        "lostFields": job.lost_fields,
        "notes": [note._asdict() for note in job.notes],
        "actions": [
            {"action": action_name(action), "id": action[0], "reason": action.reason}
            for action in job.snapshot.actions
        ],
        "sourceRecords": job.snapshot.source,
        "targetRecords": job.snapshot.target,
    }


def action_name(action: Action) -> str:
    return next(name for name, kind in _ACTIONS.items() if isinstance(action, kind))


# The functions below take JSON that the schema has checked.


def _plan_from_json(fields: dict[str, Any]) -> SavedPlan:
    return SavedPlan(
        fields["command"],
        _policy_from_json(fields["command"], fields["options"]),
        [_job_from_json(job) for job in fields["jobs"]],
        Cloudflare(fields["apiBaseUrl"], fields["accountId"]) if fields["apiBaseUrl"] else None,
        fields["namespace"],
        fields["manifestDigest"],
        fields["attested"],
        fields["environment"],
        fields["createdAt"],
        fields["user"],
        fields["host"],
        fields["warnings"],
        embedding=Embedding(**fields["embedding"]) if "embedding" in fields else None,
        selection=_selection_from_json(fields["selection"])
        if "selection" in fields
        else Selection(),
        retirement=PlannedRetirement.from_json(fields["retirement"])
        if "retirement" in fields
        else None,
    )


def _policy_from_json(command: Command, given: dict[str, Any]) -> AnyPolicy:
    usual: AnyPolicy = CopyPolicy(restoring=command == "store restore")
    if command == "store sync":
        usual = SyncPolicy()
    elif command in ("migrate undo", "store undo"):
        usual = UndoPolicy()
    names = OPTIONS | OPTIONS_IF_GIVEN
    chosen = {each: given[name] for name, each in names.items() if name in given}
    # A code that this version does not know is dropped, so the digest no longer matches.
    chosen["allowed"] = frozenset(code for code in Allow if code in given.get("allow", ()))
    return replace(usual, **{each: value for each, value in chosen.items() if each in vars(usual)})


def _selection_from_json(fields: dict[str, Any]) -> Selection:
    return Selection(
        tuple(fields["include"]),
        tuple(fields["exclude"]),
        tuple(fields["session"]),
        times.parse_time(fields["after"]),
        times.parse_time(fields["before"]),
        fields.get("userId"),
    )


def _job_from_json(fields: dict[str, Any]) -> PlannedJob:
    subject: Migration | Addresses
    if named := fields["migration"]:
        claim = Claim.of(
            named["ownerSub"], named["logicalScope"], named["application"], tuple(named["sessions"])
        )
        other_rows = tuple(map(tuple, named["otherRowsSessions"]))
        subject = migration_for(claim)._replace(other_rows_sessions=other_rows)
    else:
        subject = Addresses(**fields["addresses"])
    actions = [_ACTIONS[each["action"]](each["id"], each["reason"]) for each in fields["actions"]]
    return PlannedJob(
        fields["source"],
        fields["target"],
        subject,
        Snapshot(fields["sourceRecords"], fields["targetRecords"], actions),
        fields["line"],
        fields["final"],
        fields["unrelated"],
        [Note(**note) for note in fields["notes"]],
        fields["lostFields"],
        fields["unclaimed"],
    )
