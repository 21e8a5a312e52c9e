"""Steps 2 to 4: lifting, bidirectional merging and the bottom-up tree."""
