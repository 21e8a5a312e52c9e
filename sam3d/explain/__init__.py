"""Why a result is what it is: merges in steps, ancestry, suspects and the pins that fix them."""

from sam3d.explain.explainer import Explainer
from sam3d.explain.pinning import pin_points, pin_suspect

__all__ = ["Explainer", "pin_points", "pin_suspect"]
