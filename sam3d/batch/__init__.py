"""From scans' files to folders of results: one scan, or every scan under a folder."""
