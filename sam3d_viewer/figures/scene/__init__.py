"""What a figure draws of a scene and its frames: muted structure, the crop, clouds and photos."""
