"""The renderer's child process, and the messages to and from it.

`launch`, `client` and `backend_choice` run in the window's process. `child` and `render_server` run
in the child. `messages` is the protocol between them.
"""
