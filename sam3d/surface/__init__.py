"""Steps 5 to 7: the scene's vertices, their over-segmentation and the ensemble."""
