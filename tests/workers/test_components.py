import numpy as np

from bidhall_workers.components import find_failed_component


def test_timeout_is_attributed_to_component_with_most_time(tmp_path):
    # The running slot, then the seconds of the job itself and of components 0 and 1; component 1 is running.
    np.array([3, 0.5, 9, 0.1]).tofile(tmp_path / "activity")
    assert find_failed_component(tmp_path / "activity", timeout=10) == (0, False)
    assert find_failed_component(tmp_path / "activity", timeout=None) == (1, True)
