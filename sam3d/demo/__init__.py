"""A generated room with ground truth. Open3D and OpenCV load only when one must be made."""

from sam3d.demo.folders import demo_is_ready, demo_scan, is_synthetic, write_demo

__all__ = ["demo_is_ready", "demo_scan", "is_synthetic", "write_demo"]
