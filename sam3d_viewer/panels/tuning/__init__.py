"""The panels for choosing parameters: Parameters, Score, Sweep and Compare."""
