"""Figures for print. Nothing here needs Qt or a display.

A template turns a result into a `table` of panels and captions. `page_layout` places these on a
page, `figure_renderer` draws the panels, and `page_output` or `video` writes the file.
"""
