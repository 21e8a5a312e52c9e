import pytest

from sam3d.scans.calibration.cameras import camera_from_numbers


@pytest.mark.parametrize(("cx", "cy"), [(4, 3), (3.5, 2.5), (0, 0)])
def test_the_intrinsics_of_a_tiny_image_are_taken_as_written(cx, cy):
    lens = camera_from_numbers([20, 20, cx, cy], "K.txt").with_image_size([(8, 6)]).at((8, 6))
    assert (lens.fx, lens.fy, lens.cx, lens.cy) == (20, 20, cx, cy)
