"""The merge tree's shape: neighbours pair up in frame order, and an odd one out moves up alone."""

from dataclasses import dataclass
from typing import NamedTuple


class Site(NamedTuple):
    """A node's address: its level, 0 for the frames, and its position along that level.

    The last stage stands one level above the root.
    """

    level: int
    position: int

    @classmethod
    def over(cls, frame: int, level: int) -> "Site":
        """The node of `level` that covers the frame at position `frame`."""
        return cls(level, frame >> level)

    @property
    def first_frame(self) -> int:
        return self.position << self.level

    @property
    def parent(self) -> "Site":
        return Site.over(self.first_frame, self.level + 1)

    def lowest_common(self, other: "Site") -> "Site":
        """The lowest node that covers the frames of both."""
        meeting_level = (self.first_frame ^ other.first_frame).bit_length()
        return Site.over(self.first_frame, max(self.level, other.level, meeting_level))


@dataclass(frozen=True)
class TreeShape:
    """Which nodes a merge tree over `frame_count` frames has, and which frames each covers."""

    frame_count: int

    @property
    def root(self) -> Site:
        return Site(0, 0).lowest_common(Site(0, self.frame_count - 1))

    def sites(self, level: int) -> list[Site]:
        """The nodes of a level, in frame order."""
        last = Site.over(self.frame_count - 1, level)
        return [Site(level, position) for position in range(last.position + 1)]

    def frames_per_node(self, level: int) -> int:
        """How many frames each node of a level covers. The last node may cover fewer."""
        return Site(level, 1).first_frame

    def frames(self, site: Site) -> range:
        """The positions of the frames that a node covers."""
        end = site.first_frame + self.frames_per_node(site.level)
        return range(site.first_frame, min(end, self.frame_count))

    def children(self, site: Site) -> list[Site]:
        """Two for a merge, one for a node that moved up alone, and none for a frame."""
        if site.level == 0:
            return []
        below = site.level - 1
        return [Site.over(f, below) for f in self.frames(site)[:: self.frames_per_node(below)]]
