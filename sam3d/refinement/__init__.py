"""An optional last stage that regroups the scene's surface by the vote of every view."""
