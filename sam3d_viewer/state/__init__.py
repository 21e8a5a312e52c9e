"""What the window shows, without any widget. Start at `document.py`."""
