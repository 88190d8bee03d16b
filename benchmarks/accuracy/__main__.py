"""Prints the tables of docs/accuracy.md.

python -m benchmarks.accuracy FACES YUNET.onnx [--lbph-python PYTHON] [--only TABLE...]

With --lbph-python, dlib and LBPH are measured too; that Python needs OpenCV's contrib wheel.
"""

from pathlib import Path

from benchmarks.accuracy import clips, door, papers
from benchmarks.accuracy.run import Run
from benchmarks.matchers.datasets import Sets, parser_for

TABLES = {
    "door": door.same_set,
    "crowd": door.crowd,
    "spoilt": door.spoilt,
    "shortlist": door.shortlist,
    "clips": clips.strangers,
    "days": clips.other_days,
    "conditions": papers.conditions,
    "occlusion": papers.occlusion,
    "strength": papers.strength,
}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--lbph-python", type=Path)
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    args = parser.parse_args()
    peers = []
    if args.lbph_python:
        from benchmarks.matchers.peers import Dlib, Lbph

        peers = [Dlib(), Lbph(args.lbph_python)]
    run = Run(Sets(args.faces, args.yunet), peers)
    for name in args.only:
        print(f"\n## {name}")
        for row in TABLES[name](run):
            print("|", " | ".join(map(str, row)), "|", flush=True)


main()
