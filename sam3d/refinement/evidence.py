"""All that the frames say about the surface, gathered once on small patches."""

from dataclasses import dataclass, replace

import numpy as np

from sam3d.common.arrays import Labels
from sam3d.common.parallel import parallel_map
from sam3d.progress import Progress, counted
from sam3d.refinement.ideas import Ideas
from sam3d.refinement.mask_histograms import Columns, MaskHistograms
from sam3d.refinement.nested_masks import count_nested
from sam3d.refinement.parts import Parts, sum_pairs, sum_rows
from sam3d.refinement.patches import cut_patches
from sam3d.refinement.prints import find_prints
from sam3d.refinement.visibility import Views, Visibility
from sam3d.surface.overseg import neighbour_pairs
from sam3d.surface.scene import Scene

_TASK = "Gathering the views' votes"


@dataclass(frozen=True, eq=False)
class Evidence:
    """The scene cut into small patches, with each patch's histograms over the 2D masks.

    No patch crosses a segment's border.
    """

    views: Views
    patches: Labels
    """Shape (V,). Each vertex's patch."""
    segments: Labels
    """Shape (P,). Each patch's segment."""
    parts: Parts
    """The patches, with the histograms that vote: by outermost mask if nested, and by print."""
    flat: MaskHistograms
    """The patches' histograms by 2D mask."""
    nested: MaskHistograms | None
    """Their histograms by each of SAM's overlapping masks, if the source has those."""
    scene: Scene

    @property
    def nbytes(self) -> int:
        histograms = {self.parts.histograms, self.flat, self.nested or self.flat}
        return self.patches.nbytes + sum(each.nbytes for each in histograms)


def gather(
    views: Views, scene: Scene, segments: Labels, ideas: Ideas, progress: Progress
) -> Evidence:
    """Two passes over the frames: one places the patches' borders, one counts their masks."""
    from scipy.sparse import coo_array

    masks, step = views.masks, counted(progress, _TASK, 2 * len(views.masks.frames))

    def sight(frame: int) -> Visibility:
        step()
        return views.visibility(frame)

    edges, frames = neighbour_pairs(scene.graph.edges), list(range(len(masks.frames)))
    patches, segments = cut_patches(segments, edges, sight, frames)

    def count_masks(frame: int) -> list[Columns]:
        found = sight(frame)
        seen, slots = np.unique(patches[found.vertices], return_inverse=True)
        shape = len(seen), masks.starts[frame + 1] - masks.starts[frame] + 1
        columns = found.masks + 1  # the first is for unlabelled
        counts = [coo_array((found.weights, (slots, columns)), shape)]
        if ideas.nested_masks and masks.source.has_nested_masks:
            counts += count_nested(views, frame, found, slots)
        return [Columns.of(seen, table) for table in counts]

    kinds = zip(*parallel_map(count_masks, frames), strict=True)
    flat, *others = (MaskHistograms.of(columns, len(segments)) for columns in kinds)
    voting, nested = (others[0], replace(others[1], overlapping=True)) if others else (flat, None)
    normals = sum_rows(scene.graph.normals, patches, len(segments))
    pairs = sum_pairs(patches[edges], np.ones(len(edges)))
    sizes = np.bincount(patches)
    parts = Parts(sizes, normals, np.zeros_like(sizes), voting, *pairs)
    if ideas.prints:
        prints = find_prints(scene, edges, patches, parts)
        parts = replace(
            parts, printed=sizes * (prints >= 0), histograms=voting.with_regions(prints)
        )
    return Evidence(views, patches, segments, parts, flat, nested, scene)
