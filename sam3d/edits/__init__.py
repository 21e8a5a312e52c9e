"""Edits: changes by hand that lie over the last stage. `sam3d.Editor` makes them."""
