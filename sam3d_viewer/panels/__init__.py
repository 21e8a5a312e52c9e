"""One file a panel. Panels talk to the document, never to each other."""
