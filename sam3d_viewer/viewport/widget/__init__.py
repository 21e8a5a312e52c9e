"""The Qt widget that shows the renderer's pictures and takes the pointer."""
