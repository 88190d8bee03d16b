from kiosk.core.backoff import ALL, Counts, Policy, forget_counts
from tests.gallery.support import files_holding

POLICY = Policy(quiet_s=600, forgives=ALL, locks_at=2, first_s=10, longest_s=100)


def struck(folder, *people):
    counts = Counts("test", POLICY, folder)
    for person_id in people:
        counts.strike(person_id, 0)
    counts.tick(1)
    return counts


def saved(folder):
    return sorted(path.name for path in folder.rglob("*.json"))


def test_a_restart_keeps_each_persons_count_and_serves_the_wait_again(tmp_path):
    struck(tmp_path, "ada", "ada", "bo")
    counts = Counts("test", POLICY, tmp_path)
    assert [counts.of(each).strikes for each in ("ada", "bo", "cy")] == [2, 1, 0]
    assert [counts.of(each).wait_s(5000) for each in ("ada", "bo", "cy")] == [10, 0, 0]


def test_nothing_stays_of_someone_forgiven_or_erased(tmp_path):
    counts = struck(tmp_path, "ada", "bo", "cy", "di")
    counts.clear("ada")
    forget_counts(tmp_path, "bo")
    counts.tick(2, enrolled=lambda person_id: person_id != "cy")
    assert (counts.people(), saved(tmp_path)) == (["di"], ["test-di.json"])
    assert files_holding(tmp_path, [b"ada", b"bo", b"cy"]) == []
    counts.tick(700)
    assert (counts.people(), saved(tmp_path)) == ([], [])
