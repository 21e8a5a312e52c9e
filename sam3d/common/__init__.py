"""What every layer of the engine uses: array types, caches, threads, settings and files."""
