import json

from tests.kiosk.rig.bench import PINS, RELAY


def examine(bench, *only):
    status, output = bench.kiosk("doctor", "--json", *(f"--only={name}" for name in only))
    return status, {row["check"]: row for row in map(json.loads, output.splitlines())}


def graded(findings, grade):
    return {name for name, finding in findings.items() if finding["grade"] == grade}


def test_a_sound_kiosk_passes_stopped_or_running_and_no_pin_moves(bench):
    bench.configure(liveness=True)
    (bench.folder / "synchronized").touch()
    status, findings = examine(bench)
    assert status == 0
    assert graded(findings, "warn") - {"disk"} == {"service", "detector"}
    assert bench.trace(RELAY) == []
    bench.start()
    bench.wait_frames(1)
    status, running = examine(bench)
    assert status == 0
    assert graded(running, "warn") - {"disk"} == {"detector"}
    assert running["light"]["found"].startswith("brightness 1")


def test_each_fault_comes_with_its_fix(bench):
    bench.show("missing")
    bench.configure(
        pins={**PINS, "green": 7},
        detector_model="absent.onnx",
        keypad={"pin_device": str(bench.folder / "absent")},
    )
    for name in ("gallery.db", "events.db"):
        (bench.state / name).write_bytes(b"rubbish" * 1000)
    status, findings = examine(bench)
    assert status == 1
    assert graded(findings, "fail") == {"camera", "detector", "pins", "keypad", "gallery", "log"}
    fixes = {
        "settings": "liveness: off",
        "camera": "reseat the cable",
        "detector": "fetch-model",
        "pins": "choose another pin",
        "clock": "kiosk clock --confirm",
        "gallery": "kiosk restore",
        "log": "--set-aside",
    }
    for name, fix in fixes.items():
        assert fix in findings[name]["found"] + findings[name]["fix"]


def test_darkness_and_a_relay_that_would_close_at_power_on(bench):
    bench.show("dark")
    bench.configure(pins={"relay": {"gpio": RELAY, "active": "low"}})
    _, findings = examine(bench, "camera", "light", "pins")
    assert [finding["grade"] for finding in findings.values()] == ["ok", "fail", "warn"]
    assert "to 3.3 V" in findings["pins"]["fix"]


def test_broken_settings_are_a_finding_and_the_rest_is_still_checked(bench):
    bench.configure(livenes=False)
    status, output = bench.kiosk("doctor")
    assert status == 1
    assert "Did you mean `liveness`?" in output
    assert "intact; 1 person" in output
