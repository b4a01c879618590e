import json
import os
import subprocess
import sys

import numpy as np
from llvmlite import binding
from numpy.testing import assert_allclose

from tests.distance import naive

SCRIPT = """
import json, sys
from finmine.distance import _dtw, pairwise
X, windows = json.load(sys.stdin)
found = [pairwise(X, metric="dtw", window=window).tolist() for window in windows]
print(json.dumps([_dtw.LANES, bool(_dtw.warp_all.stats.cache_hits), found]))
"""
LANES_BY_FEATURES = {"": 4, "+avx,+avx2,+fma": 8, "+avx,+avx2,+fma,+avx512f": 16}


def test_each_cpu_gets_its_own_shape_from_one_disk_cache(tmp_path):
    rng = np.random.default_rng(0)
    X = [rng.normal(size=length).tolist() for length in [*range(1, 15), *[17] * 19]]
    windows = [None, 0, 3, 0.3]
    expected = [naive.pairwise(X, X, window) for window in windows]

    answers = []

    def run(features):
        target = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
        output = subprocess.check_output(
            [sys.executable, "-c", SCRIPT],
            input=json.dumps([X, windows]).encode(),
            env={**os.environ, **target, "NUMBA_CACHE_DIR": str(tmp_path)},
        )
        lanes, cached, found = json.loads(output)
        assert_allclose(found, expected, rtol=1e-14)
        answers.append(found)
        return lanes, cached

    host = set(binding.get_host_cpu_features().flatten().split(",")) | {""}
    for features, lanes in LANES_BY_FEATURES.items():
        if host.issuperset(features.split(",")):
            assert run(features) == (lanes, False)
    assert run("") == (4, True)
    assert all(found == answers[0] for found in answers)
