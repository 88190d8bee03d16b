"""The papers' settings and the tuned ones."""

from dataclasses import dataclass

from matcher_cy.dsplus import DsParams
from matcher_cy.esm import EsmParams
from matcher_cy.stringface import EdgeParams
from matcher_cy.votes import VoteParams


@dataclass(frozen=True)
class StringParams:
    edges: EdgeParams
    esm: EsmParams


PAPER_STRINGS = StringParams(
    EdgeParams(
        blur_px=1.4,
        low_threshold=1.5,
        high_threshold=3.0,
        contrast_window_px=0,
        contrast_floor=0,
        shortest_chain_px=5,
        tolerance_px=1.5,
        longest_primitive_px=1000,
    ),
    EsmParams(strength=10, angle_scale=30, length_weight=1, polarity=False),
)

PAPER_BLOCKS = DsParams(
    haar_levels=3, block_height=5, block_width=4, reach=3, spread_power=2, spread_floor=1
)

TUNED_STRINGS = StringParams(
    EdgeParams(
        blur_px=1.6,
        low_threshold=0.3,
        high_threshold=0.5,
        contrast_window_px=31,
        contrast_floor=0.3,
        shortest_chain_px=5,
        tolerance_px=1.2,
        longest_primitive_px=24,
    ),
    EsmParams(strength=8, angle_scale=40, length_weight=0.5, polarity=True),
)

TUNED_VOTES = VoteParams(
    reach=2,
    shift_cost=0.01,
    cohort_softness=0.05,
    head_start=0.22,
    softness=0.22,
    disorder_cost=0.35,
    flat_level=22,
)
