"""PINs and cards, kept only as salted, slow hashes."""

import hashlib
import time
from typing import Literal

from gallery.database import Database
from gallery.errors import GalleryError
from gallery.store.changes import Changes, new_id
from gallery.store.ledger import Revoked
from gallery.store.schema import SPACER

CredentialKind = Literal["pin", "card"]


class Credentials:
    def __init__(self, database: Database, changes: Changes) -> None:
        self._database = database
        self._changes = changes

    def digest(self, secret: str) -> bytes:
        """Slow on purpose. One salt serves the gallery, as a PIN alone has to find its holder."""
        salt = self._database.value("SELECT salt FROM site")
        return hashlib.scrypt(secret.encode(), salt=salt, n=2**14, r=8, p=1, dklen=32)

    def holder(self, digest: bytes) -> tuple[str, CredentialKind] | None:
        """The ID of the person whose secret this is, and its kind."""
        rows = self._database.run(
            "SELECT person_id, kind FROM credentials WHERE digest_bucket = ? AND digest = ?",
            _bucket(digest),
            digest,
        )
        return rows[0] if rows else None

    def count(self, kind: CredentialKind) -> int:
        return int(self._database.value("SELECT count(*) FROM credentials WHERE kind = ?", kind))

    def added_times(self, person_id: str, kind: CredentialKind) -> list[float]:
        sql = "SELECT added_at FROM credentials WHERE person_id = ? AND kind = ? ORDER BY 1"
        return [row[0] for row in self._database.run(sql, person_id, kind)]

    def add(self, person_id: str, kind: CredentialKind, digest: bytes) -> None:
        with self._changes.transaction():
            if self.holder(digest):
                raise GalleryError("That number is already in use as a PIN or card.")
            self._database.run(
                f"INSERT INTO credentials VALUES (?, ?, ?, ?, ?, {SPACER}, ?)",
                *(new_id(), person_id, kind, _bucket(digest), time.time(), digest),
            )

    def revoke(self, person_id: str, kind: CredentialKind) -> int:
        """Withdraw all that the person has of one kind, and say how many that was."""
        with self._changes.transaction():
            sql = "SELECT id FROM credentials WHERE person_id = ? AND kind = ?"
            rows = self._database.run(sql, person_id, kind)
            for (credential_id,) in rows:
                self._changes.make(Revoked(credential_id))
        return len(rows)


def _bucket(digest: bytes) -> int:
    return digest[0]
