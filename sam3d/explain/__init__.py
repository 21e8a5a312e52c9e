"""Why a result is what it is: merges step by step, ancestry, suspects and the pins that mend them."""

from sam3d.explain.explainer import Explainer
from sam3d.explain.pinning import pin_points

__all__ = ["Explainer", "pin_points"]
