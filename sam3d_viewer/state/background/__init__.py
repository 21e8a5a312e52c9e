"""Work off the GUI thread, in worker threads and in child processes."""
