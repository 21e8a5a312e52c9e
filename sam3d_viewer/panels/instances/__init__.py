"""The Instances panel."""

from sam3d_viewer.panels.instances.panel import InstancesPanel

__all__ = ["InstancesPanel"]
