import os
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
os.environ["PATH"] = f"{ROOT / 'build/bin'}{os.pathsep}{os.environ['PATH']}"
os.environ["MPLBACKEND"] = "agg"


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("TASKSCAPE_CACHE_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def tasks():
    """Three tasks that lie farther and farther along one line."""
    y = np.arange(90) % 3
    return {
        name: (np.random.default_rng(seed).normal(size=(90, 4)).round(2) + 3 * np.eye(4)[y] + seed**2, y)
        for seed, name in enumerate("abc")
    }
