"""The 3D view: three layers over the plain values of `camera`, `content` and `style`.

`widget` runs in the window and asks `process` for pictures. `process` passes each request to a
child process, where `rendering` draws it with Open3D. The window never imports `rendering`.
"""
