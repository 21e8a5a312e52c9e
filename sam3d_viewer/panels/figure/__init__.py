"""The figure dialog."""
