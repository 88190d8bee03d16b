from tests.kiosk.rig.fixtures import bench, films  # noqa: F401
