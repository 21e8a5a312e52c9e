"""The main window: it lays out the panels and owns the menus."""
