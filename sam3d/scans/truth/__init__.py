"""Per-vertex annotations: segments, labels, ground truth and its classes."""
