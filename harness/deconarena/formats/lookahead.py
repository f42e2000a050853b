"""Working on the next blocks of a stream in threads, for steps that release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

_Block = TypeVar("_Block")
_Result = TypeVar("_Result")
#: Past this many, the threads wait for the one that reads the stream.
_MOST_THREADS = 8


def in_order(step: Callable[[_Block], _Result], blocks: Iterable[_Block]) -> Iterator[_Result]:
    """`map(step, blocks)`, holding only a few blocks at a time."""
    count = min(pa.cpu_count(), _MOST_THREADS)
    waiting: deque[Future[_Result]] = deque()
    with ThreadPoolExecutor(count) as threads:
        for block in blocks:
            waiting.append(threads.submit(step, block))
            if len(waiting) > count + 1:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
