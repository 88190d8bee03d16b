"""PINs and cards, kept only as salted, slow hashes."""

import hashlib
import time
from typing import Literal

from gallery.errors import GalleryError
from gallery.store.changes import Changes, new_id
from gallery.store.ledger import Revoked
from gallery.store.schema import SPACER, GalleryFile
from gallery.store.seals import sound

CredentialKind = Literal["pin", "card"]

_SOUND = f"FROM credentials WHERE {sound('credentials')}"


class Credentials:
    def __init__(self, database: GalleryFile, changes: Changes) -> None:
        self._database = database
        self._changes = changes

    def salt(self) -> bytes:
        """What new secrets are hashed with. They share it, as a PIN has to find its holder."""
        return bytes(self._database.of_site("salt"))

    def salts(self) -> list[bytes]:
        """That one, then any others that secrets are held under."""
        salt, sql = self.salt(), "SELECT DISTINCT salt FROM credentials WHERE salt != ?"
        return [salt, *(other for (other,) in self._database.rows(tuple[bytes], sql, salt))]

    def adopt_salt(self, salt: bytes) -> None:
        """Hash new secrets as another door does. Each earlier one keeps the salt that it has."""
        with self._changes.transaction():
            self._database.run("UPDATE site SET salt = ?", salt)

    def digest(self, secret: str) -> bytes:
        """The hash under which the secret is held, or else would be. Slow on purpose."""
        digest = slow_hash(secret, self.salt())
        if not self.holder(digest):
            for salt in self.salts()[1:]:
                if self.holder(other := slow_hash(secret, salt)):
                    return other
        return digest

    def holder(self, digest: bytes) -> tuple[str, CredentialKind] | None:
        """The ID of the person whose secret this is, and its kind."""
        rows = self._database.run(
            f"SELECT person_id, kind {_SOUND} AND digest_bucket = ? AND digest = ?",
            _bucket(digest),
            digest,
        )
        return rows[0] if rows else None

    def holders(self) -> dict[bytes, tuple[str, CredentialKind]]:
        rows = self._database.run(f"SELECT digest, person_id, kind {_SOUND}")
        return {digest: (person_id, kind) for digest, person_id, kind in rows}

    def any_format_1_cards(self) -> bool:
        """Those were hashed exactly as typed, leading zeros included."""
        sql = "SELECT 1 FROM credentials WHERE format = 1 AND kind = 'card' LIMIT 1"
        return bool(self._database.value(sql))

    def count(self, kind: CredentialKind) -> int:
        return int(self._database.value("SELECT count(*) FROM credentials WHERE kind = ?", kind))

    def added_times(self, person_id: str, kind: CredentialKind) -> list[float]:
        sql = f"SELECT added_at {_SOUND} AND person_id = ? AND kind = ? ORDER BY 1"
        return [row[0] for row in self._database.run(sql, person_id, kind)]

    def add(self, person_id: str, kind: CredentialKind, digest: bytes) -> None:
        with self._changes.transaction():
            if self.holder(digest):
                raise GalleryError("That number is already in use as a PIN or card.")
            self._database.run(
                f"INSERT INTO credentials VALUES (?, ?, ?, ?, ?, {SPACER}, ?, ?, 2)",
                *(new_id(), person_id, kind, _bucket(digest), time.time(), digest, self.salt()),
            )

    def revoke(self, person_id: str, kind: CredentialKind) -> int:
        """Withdraw all that the person has of one kind, and say how many that was."""
        with self._changes.transaction():
            sql = f"SELECT id {_SOUND} AND person_id = ? AND kind = ?"
            rows = self._database.run(sql, person_id, kind)
            self._changes.make(*(Revoked(credential_id) for (credential_id,) in rows))
        return len(rows)

    def revoke_id(self, credential_id: str) -> None:
        self._changes.make(Revoked(credential_id))

    def revoked_ids(self) -> set[str]:
        changes = (entry.change for entry in self._changes.ledger().entries.values())
        return {change.credential_id for change in changes if isinstance(change, Revoked)}

    def revoke_one(self, digest: bytes) -> None:
        sql = f"SELECT id {_SOUND} AND digest_bucket = ? AND digest = ?"
        with self._changes.transaction():
            rows = self._database.run(sql, _bucket(digest), digest)
            self._changes.make(*(Revoked(credential_id) for (credential_id,) in rows))


def slow_hash(secret: str, salt: bytes) -> bytes:
    return hashlib.scrypt(secret.encode(), salt=salt, n=2**14, r=8, p=1, dklen=32)


def _bucket(digest: bytes) -> int:
    return digest[0]
