"""Edit mode: what is selected, the commands on it, and how it is shown."""
