"""Rebuilds kiosk/faces/recognition/thresholds.json from strangers' scores, on the tuning halves.

python -m benchmarks.fit_thresholds FACES YUNET.onnx
"""

from pathlib import Path

import msgspec
import numpy as np

from benchmarks.matchers.datasets import Sets, albums_of, parser_for, tuning_half
from kiosk.faces.recognition import match
from kiosk.reports.evaluation.door import Outcome, run_round
from kiosk.reports.evaluation.pictures import Album
from kiosk.reports.evaluation.ranking import tuned_scores
from kiosk.reports.evaluation.trials import Round, plan_rounds

ROUNDS = {"georgia_tech": 20, "orl": 20, "yale_b": 10, "imm": 20, "nuaa/live": 10, "cufs": 1}
# Half of the 0.1% that is promised, in the worst set.
STRANGERS_RATE = 0.0005
TAIL_SHARE = 0.05
# ESM's spread over strangers, as a share of DS+'s: the best for rank-1 on the tuning halves.
ESM_SAY = 0.5


def fusion(lfw: list[Album]) -> tuple[float, float, float]:
    """From single pictures: ESM's weight, the lead that is more than noise, and a poor score."""
    pairs = [album[:2] for album in lfw[:300] if all(album[:2])]
    scores = tuned_scores([probe for _, probe in pairs], [first for first, _ in pairs])
    own = np.eye(len(pairs), dtype=bool)
    weight = ESM_SAY * scores["DS+"][~own].std() / scores["ESM"][~own].std()
    fused = scores["DS+"] + weight * scores["ESM"]
    return weight, 2 * fused[~own].std(), np.quantile(fused[~own], 0.99)


def stranger_visits(albums: list[Album], rounds: int) -> list[Outcome]:
    outcomes = []
    for planned in plan_rounds([len(album) for album in albums], rounds):
        trials = [trial for trial in planned.trials if trial.condition == "all others"]
        outcomes += run_round(albums, Round(planned.shots, trials))
    return outcomes


def rare_score(scores: list[float]) -> float:
    """The score reached at STRANGERS_RATE. Few visits get there, so the tail is taken to be
    exponential, which overstates it if anything."""
    start = np.quantile(scores, 1 - TAIL_SHARE)
    excess = np.mean([score - start for score in scores if score >= start])
    return start + excess * np.log(TAIL_SHARE / STRANGERS_RATE)


def main() -> None:
    args = parser_for(__doc__).parse_args()
    sets = Sets(args.faces, args.yunet)
    lfw = albums_of(sets.found("lfw, fitted on"))
    weight, tie, resemble = fusion(lfw)
    visits = {"lfw": stranger_visits(lfw, 1)}
    for name, rounds in ROUNDS.items():
        visits[name] = stranger_visits(albums_of(tuning_half(sets.found(name))), rounds)
    rare = []
    for name, outcomes in visits.items():
        scores = [each.ds + weight * each.esm for each in outcomes]
        rare.append(rare_score(scores))
        print(f"{name}: {len(scores)} visits, highest {max(scores):.3f}, rare {rare[-1]:.3f}")
    # ESM must find more in common than the nearest member usually has with a stranger.
    confirm = np.median([each.esm for outcomes in visits.values() for each in outcomes])
    fitted = (round(float(each), 3) for each in (weight, max(rare), confirm, tie, resemble))
    text = msgspec.json.format(msgspec.json.encode(match.Thresholds(*fitted))) + b"\n"
    Path(match.__file__).with_name("thresholds.json").write_bytes(text)
    print(text.decode())


if __name__ == "__main__":
    main()
