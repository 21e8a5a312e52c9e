"""Figures for print. Nothing here needs Qt or a display."""
