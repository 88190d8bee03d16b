"""Who is enrolled: people, consent, rules, credentials and shots."""

from gallery.store.store import Store

__all__ = ["Store"]
