"""The open project: the viewer's part of its file, saving and recovery."""
