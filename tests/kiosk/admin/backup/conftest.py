from tests.kiosk.admin.people.conftest import kiosk, site, store

__all__ = ["kiosk", "site", "store"]
