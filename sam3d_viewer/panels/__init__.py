"""One file per panel. Panels talk to the document, never to each other."""
