"""The draws of R's `set.seed(seed); sample(n, size)`, so that DWLS picks the genes that R picks."""

from collections.abc import Iterator

import numpy as np

WORDS = 624  # of a Mersenne Twister's state
SCRAMBLES = 51  # steps of the seeding generator that R discards


def r_sample(seed: int, n: int, size: int) -> list[int]:
    """`size` of `range(n)` without replacement, as R 3.6 and later draw them (less one)."""
    halves = _high_halves(seed)
    pool = list(range(n))
    drawn = []
    for _ in range(size):
        bits = (len(pool) - 1).bit_length()
        place = len(pool)
        while place >= len(pool):
            place = 0
            for _ in range(bits // 16 + 1):
                place = place << 16 | next(halves)
            place &= (1 << bits) - 1
        drawn.append(pool[place])
        pool[place] = pool[-1]
        pool.pop()
    return drawn


def _high_halves(seed: int) -> Iterator[int]:
    """The top 16 bits of each number from R's default generator."""
    words = []
    for _ in range(SCRAMBLES + WORDS):
        seed = (69069 * seed + 1) % 2**32
        words.append(seed)
    twister = np.random.MT19937(0)
    twister.state = {
        "bit_generator": "MT19937",
        "state": {"key": np.array(words[SCRAMBLES:], dtype=np.uint32), "pos": WORDS},
    }
    while True:
        yield from (twister.random_raw(WORDS) >> 16).tolist()
