"""Names for instances, and search by text, with SigLIP 2."""

from typing import TYPE_CHECKING

from sam3d.common.memo import lazy_names

if TYPE_CHECKING:
    from sam3d.naming.namer import Namer
    from sam3d.naming.names import Name, instance_names
    from sam3d.naming.vocabulary import default_names

__all__ = ["Name", "Namer", "default_names", "instance_names"]

# Names load on first use, so that a search from the command line does not pay for the engine.
_HOMES = {
    "Name": "names",
    "Namer": "namer",
    "default_names": "vocabulary",
    "instance_names": "names",
}
if not TYPE_CHECKING:
    __getattr__ = lazy_names(__name__, _HOMES)
