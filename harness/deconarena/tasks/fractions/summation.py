"""The kernel that adds up the drawn cells of many pseudo-bulk samples.

Nearly all UMI counts are small. Held as bytes, 64 genes of a cell fill one cache line, 6,000 cells
fit in the second-level cache, and one vector addition serves the whole line.
"""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

RUN = 16  # cells added in bytes before the sum is widened
CAP = 255 // RUN  # so that no byte overflows; the caller adds what lies above
TILE = 64  # genes


def _generated(typing: Any, tile: Any, cells: Any, total: Any) -> Any:
    """`total += tile[cells[:RUN]].sum(axis=0)`, given the three arrays' addresses.

    Spelled out in vectors because numba widens bytes to 64 bits, which is several times slower.
    """

    def generate(context: Any, builder: Any, signature: Any, addresses: Any) -> None:
        from llvmlite import ir  # type: ignore[import-untyped]

        index = ir.IntType(32)
        narrow, wide = ir.VectorType(ir.IntType(8), TILE), ir.VectorType(index, TILE)
        rows, drawn, sums = (
            builder.inttoptr(address, kind.as_pointer())
            for address, kind in zip(addresses, (narrow, index, wide), strict=True)
        )
        partial = narrow(None)
        for k in range(RUN):
            cell = builder.load(builder.gep(drawn, [index(k)]), align=4)
            partial = builder.add(partial, builder.load(builder.gep(rows, [cell]), align=1))
        added = builder.add(builder.load(sums, align=4), builder.zext(partial, wide))
        builder.store(added, sums, align=4)

    return numba.void(tile, cells, total), generate


_add_run: Any = intrinsic(_generated)


@numba.njit(cache=True, nogil=True)
def add_cells(
    tile: NDArray[np.uint8], draws: NDArray[np.int32], out: NDArray[np.float32], first: int
) -> None:
    """Write the sums of the rows of `tile` that each row of `draws` names to `out[:, first:]`.

    `tile` is cells x TILE with values up to CAP, and the width of `draws` is a multiple of RUN.
    Both are C-contiguous.
    """
    # Rows that start on a cache line are fetched once, not twice.
    room = np.empty(tile.size + TILE, np.uint8)
    aligned = room[TILE - np.int64(room.ctypes.data) % TILE :]
    for place, value in enumerate(tile.reshape(-1)):
        aligned[place] = value
    total = np.empty(TILE, np.int32)
    for sample in range(len(draws)):
        total[:] = 0
        cells = np.int64(draws[sample].ctypes.data)
        for start in range(0, draws.shape[1], RUN):
            _add_run(aligned.ctypes.data, cells + start * draws.itemsize, total.ctypes.data)
        row = out[sample, first : first + TILE]
        for gene in range(len(row)):
            row[gene] = total[gene]
