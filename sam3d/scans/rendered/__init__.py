"""A bare mesh or point cloud as a scan, whose frames are views that are rendered from it."""
