"""MP4s in 16:9. `motions` makes the pictures on a `screen`, and `encoding` writes them."""
