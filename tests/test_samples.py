import runpy

import pytest

from tracemend import read_log
from tracemend.locations import ASSETS
from tracemend.samples import SAMPLES


@pytest.mark.parametrize("name", SAMPLES)
def test_the_samples_are_what_their_generator_makes(tmp_path, name):
    runpy.run_path(str(ASSETS / "generate.py"))["write_samples"](tmp_path)
    assert read_log(tmp_path / SAMPLES[name].path.name).table.equals(read_log(SAMPLES[name].path).table)
