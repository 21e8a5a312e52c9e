"""A generated room with ground truth. Open3D and OpenCV load only when one must be made.

`floor_plan` furnishes a room, `camera` renders noisy frames of it, `annotation` fuses them into a
labelled mesh, and `recording` writes it all into one of the `folders`.
"""

from sam3d.demo.folders import demo_is_ready, demo_scan, is_synthetic, write_demo

__all__ = ["demo_is_ready", "demo_scan", "is_synthetic", "write_demo"]
