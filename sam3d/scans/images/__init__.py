"""Colour, depth and label images, wherever they are stored."""
