"""From geometry and colours to pixels. It needs neither Qt nor a display."""
