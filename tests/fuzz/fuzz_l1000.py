"""Coverage-guided fuzzing of the L1000 readers. Only InputError may come out of them.

    python tests/fuzz/fuzz_l1000.py lxb|text|gct|gctx -max_total_time=20 -timeout=10

It needs atheris. The compiled scanner runs with bounds checks, so a stray read is an IndexError.
"""

import logging
import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path


def main(kind, folder):
    os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(folder / "numba"))
    import atheris

    with atheris.instrument_imports(
        include=["deconarena"], exclude=["deconarena.formats.bead_text"]
    ):
        from deconarena.errors import InputError
        from deconarena.formats import beads, gct, tables  # noqa: F401
    import pandas as pd

    logging.disable()
    corpus, path = folder / "corpus", folder / f"P_A01.{kind.replace('text', 'txt')}"
    corpus.mkdir()
    read = gct.read_annotated_gct if kind.startswith("gct") else beads.read_beads
    if kind == "lxb":
        text = (
            b"/$TOT/2/$PAR/2/$BYTEORD/1,2,3,4/$DATATYPE/I/$MODE/L/$BEGINDATA/200"
            b"/$P1N/RID/$P1B/32/$P2N/RP1/$P2B/32/"
        )
        header = b"FCS3.0    %8d%8d%8d%8d%8d%8d" % (58, 57 + len(text), 200, 215, 0, 0)
        path.write_bytes((header + text).ljust(200) + b"\x0c\0\0\0\0\1\0\0" * 2)
    elif kind == "text":
        (corpus / "export").write_bytes(b"RID\tDBL\tRP1\r\n12\t1\t300\r\n0\t0\t7\r\n")
        path.write_bytes(b"barcode_id\tFI\n12\t300\n500\t0\n13\t32768\n")
    else:
        frame = pd.DataFrame([[1.5, None], [3, 4]], ["g1", "g2"], ["A01", "A02"])
        gct.write_gct(frame, path, version="1.2")
        (corpus / "plain").write_bytes(path.read_bytes())
        gct.write_gct(frame, path, rows=frame[["A01"]], columns=frame.T[["g2"]])
    read(path)  # Compiles the scanner before the clock starts.
    (corpus / "seed").write_bytes(path.read_bytes())

    def attempt(data):
        path.write_bytes(data)
        with suppress(InputError):
            read(path)

    atheris.Setup([sys.argv[0], str(corpus), "-malloc_limit_mb=256", *sys.argv[2:]], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
