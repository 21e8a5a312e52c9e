"""The scene: its vertices, their fusion from depth, and their over-segmentation."""
