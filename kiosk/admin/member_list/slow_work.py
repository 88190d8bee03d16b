"""Spreads the slow parts of a plan over the cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

# Is told of what, how many are done, and of how many.
OnProgress = Callable[[str, int, int], object]

_MAX_WORKERS = 8
_BATCH = 128  # the most results that wait to be taken

T = TypeVar("T")
R = TypeVar("R")


def on_every_core(
    work: Callable[[T], R], items: Sequence[T], what: str, progress: OnProgress | None
) -> Iterator[R]:
    pool = ThreadPoolExecutor(min(_MAX_WORKERS, len(os.sched_getaffinity(0))))
    try:
        batches = (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))
        for done, result in enumerate((r for each in batches for r in pool.map(work, each)), 1):
            if progress:
                progress(what, done, len(items))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)
