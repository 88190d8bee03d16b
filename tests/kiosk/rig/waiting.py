import time

PATIENCE_S = 60


def until(condition):
    """Poll, with time enough for a very busy machine, and return what the condition gave."""
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.05)
    return result
