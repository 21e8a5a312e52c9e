"""Measures of a result: AP against ground truth, view agreement, fragmentation and sizes."""
