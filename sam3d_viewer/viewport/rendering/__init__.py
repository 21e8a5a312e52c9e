"""From geometry and colours to pixels. It needs neither Qt nor a display.

Start at `renderer`. A `backend` finds what is nearest at each pixel, `splats` and `triangles` turn
that into a `raster`, `ambient_occlusion` shades it, and `compositing` colours it.
"""
