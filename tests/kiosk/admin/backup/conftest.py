from tests.kiosk.admin.people.conftest import store

__all__ = ["store"]
