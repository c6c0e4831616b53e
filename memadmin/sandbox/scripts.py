"""Cloudflare's API for the secrets of a Worker script."""

import email.policy
import json
import sqlite3
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

from memadmin.sandbox import envelope
from memadmin.sandbox.behaviour import FRONT_SCRIPT, SCRIPT, Behaviour
from memadmin.sandbox.calls import Answer, Call, Problem
from memadmin.sandbox.database import Database
from memadmin.sandbox.javascript import well_formed

_MAX_SECRET_BYTES = 5120
_MAX_SECRETS = 64  # on the free plan
_MERGE_PATCH = "application/merge-patch+json"


@dataclass
class Script:
    database: Database
    behaviour: Behaviour
    name: str

    def answer(self, call: Call, route: list[str]) -> Answer:
        if self.name not in (SCRIPT, FRONT_SCRIPT):
            raise Problem(404, "This Worker does not exist on your account.", 10007)
        match call.method, route:
            case "GET", ["secrets"]:
                return envelope.success([_listed(name) for name in self._secrets()])
            case "PUT", ["secrets"]:
                name, text = _name_and_text(call.json())
                self._deploy({name: text})
                return envelope.success(_listed(name), status=201)
            case "DELETE", ["secrets", name]:
                if name not in self._secrets():
                    raise Problem(404, "Binding not found.", 10056)
                self._deploy({name: None})
                return envelope.success(None)
            case "PATCH", ["secrets-bulk"]:
                changes = _bulk_changes(call)
                self._deploy(changes)
                kept = [name for name, text in changes.items() if text is not None]
                return envelope.success({name: _listed(name) for name in kept})
            case "GET", ["settings"]:
                return self._settings()
            case "PATCH", ["settings"]:
                self._replace_secrets(_bindings_in(call))
                return self._settings()
            case _, ["secrets"] | ["secrets", _] | ["secrets-bulk"]:
                raise Problem(405, "method not allowed", 7001)
        raise Problem(404, "no such route", 7000)

    def _secrets(self) -> dict[str, str]:
        return self.database.secrets(self.name)

    def _settings(self) -> Answer:
        return envelope.success({"bindings": [_listed(name) for name in self._secrets()]})

    def _replace_secrets(self, bindings: list[dict[str, object]]) -> None:
        """How `wrangler secret bulk` worked before `secrets-bulk`: it sends every binding.

        One that has no text keeps its value, and a secret that is left out is deleted.
        """
        named = [binding.get("name") for binding in bindings]
        deleted = {name: None for name in self._secrets() if name not in named}
        self._deploy(deleted | dict(_name_and_text(each) for each in bindings if "text" in each))

    def _deploy(self, changes: Mapping[str, str | None]) -> None:
        """Make all of the changes or none. A text of None deletes that secret."""
        if any(len(text.encode()) > _MAX_SECRET_BYTES for text in changes.values() if text):
            raise Problem(400, "secret too large", 10054)
        afterwards = {**self._secrets(), **changes}
        if sum(text is not None for text in afterwards.values()) > _MAX_SECRETS:
            raise Problem(400, f"a Worker may have at most {_MAX_SECRETS} variables", 10055)
        if self.behaviour.undeployed_version:
            raise Problem(400, "the latest version is not deployed", 10215)
        if self.behaviour.secret_delay:
            timer = threading.Timer(self.behaviour.secret_delay, self._store_late, (changes,))
            timer.daemon = True
            timer.start()
        else:
            self.database.change_secrets(self.name, changes)

    def _store_late(self, changes: Mapping[str, str | None]) -> None:
        with suppress(sqlite3.ProgrammingError):  # the sandbox has closed meanwhile
            self.database.change_secrets(self.name, changes)


def _listed(name: str) -> dict[str, str]:
    return {"name": name, "type": "secret_text"}


def _name_and_text(secret: object) -> tuple[str, str]:
    match secret:
        case {"name": str(name), "text": str(text), "type": "secret_text"}:
            return well_formed(name), well_formed(text)
    raise Problem(400, 'a secret must be {name, text, type: "secret_text"}')


def _bindings_in(call: Call) -> list[dict[str, object]]:
    """The bindings in a multipart form whose field `settings` holds JSON."""
    head = f"Content-Type: {call.headers.get('content-type')}\r\n\r\n".encode()
    form = email.message_from_bytes(head + call.body, policy=email.policy.HTTP)
    for part in form.walk():
        if part.get_param("name", header="content-disposition") == "settings":
            with suppress(ValueError, TypeError, RecursionError):
                match json.loads(cast(bytes, part.get_payload(decode=True))):
                    case {"bindings": list(found)} if all(isinstance(b, dict) for b in found):
                        return found
    raise Problem(400, "the body must be a form whose field `settings` is {bindings: [...]}")


def _bulk_changes(call: Call) -> dict[str, str | None]:
    if call.media_type != _MERGE_PATCH:
        raise Problem(415, f"the content type must be {_MERGE_PATCH}")
    secrets = call.json().get("secrets")
    if not isinstance(secrets, dict):
        raise Problem(400, "the body must be {secrets: {NAME: a secret, or null}}")
    return {
        well_formed(name): None if secret is None else _name_and_text(secret)[1]
        for name, secret in secrets.items()
    }
