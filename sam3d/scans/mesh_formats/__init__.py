"""One reader per format of mesh or point cloud, all giving the same `SurfaceFile`."""
