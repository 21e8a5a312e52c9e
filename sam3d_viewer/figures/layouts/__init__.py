"""Where a figure's panels, text and shapes go. Places are in points on paper, from the top left.

They are scaled to pixels last, so every size has the same layout.
"""
