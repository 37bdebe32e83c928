"""Small matrix files and SpMV records."""

SMALL = "%%MatrixMarket matrix coordinate real symmetric\n% name: HB/small\n3 3 3\n1 1 1.5D+02\n2 1 -2\n3 3 0\n"


def upstream_record(cpu="Altra", joules=950.0, **more):
    """Upstream's arithmetic for a steady 100 W over 20 W idle, for 10.5 s."""
    count, watts = 50_000, joules / 10.5
    above = watts - 18
    return {
        "CPU": cpu,
        "CORES": 80,
        "ITERATIONS": count,
        "MATRIX_FILE": "data/bayer10.mtx",
        "MATRIX_FORMAT": "csr",
        "MATRIX_NNZ": 100_000,
        "TIME_S": 10.4,
        "BASELINE_TIME_S": 10,
        "J": joules,
        "W": watts,
        "W_D": above,
        "J_D": above * 10.5,
        "W_D_1KI": 1000 * above / count,
        "J_D_1KI": 1e6 * above / count**2,
    } | more
