"""The environment variables that govern the numerical libraries' threads."""

#: OpenBLAS's idle threads sleep at once. By default they spin, and when anything else wants a core,
#: a fit of many small products then takes several times as long. OpenMP's are left to spin, since
#: waking them costs as much on an idle machine.
NO_SPINNING = {"OPENBLAS_THREAD_TIMEOUT": "4"}
_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR")


def limited_to(threads: int) -> dict[str, str]:
    """The variables that keep each library to that many threads."""
    names = [*(f"{library}_NUM_THREADS" for library in _LIBRARIES), "LOKY_MAX_CPU_COUNT"]
    return dict.fromkeys(names, str(threads))
