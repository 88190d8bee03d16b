from kiosk.entry.throttle import MEMORY_S, Throttle


def test_two_refusals_cost_nothing():
    throttle = Throttle()
    assert [throttle.refused("a", time_s) for time_s in (0, 5)] == [False, False]
    assert throttle.wait_s(5) == 0


def test_the_third_refusal_raises_the_alarm_whoever_was_shown():
    throttle = Throttle()
    assert [throttle.refused(person, 0) for person in "abc"] == [False, False, True]
    assert throttle.wait_s(4) == 6
    assert throttle.wait_s(10) == 0


def test_pauses_double_up_to_a_limit():
    throttle, now_s, pauses = Throttle(), 0.0, []
    for _ in range(9):
        throttle.refused("a", now_s)
        pauses.append(throttle.wait_s(now_s))
        now_s += pauses[-1] + 1
    assert pauses == [0, 0, 10, 20, 40, 80, 120, 120, 120]


def test_old_refusals_are_forgotten():
    throttle = Throttle()
    for _ in range(6):
        throttle.refused("a", 0)
    later_s = throttle.wait_s(0) + MEMORY_S
    assert [throttle.refused("a", later_s) for _ in range(3)] == [False, False, True]
    assert throttle.wait_s(later_s) == 10


def test_passing_forgives_only_that_members_tries():
    throttle = Throttle()
    throttle.refused("shown", 0)
    throttle.refused("slow to turn", 1)
    throttle.passed("slow to turn")
    assert [throttle.refused("shown", time_s) for time_s in (2, 3)] == [False, True]
