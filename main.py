"""Opens the viewer: `python main.py [SCAN | PROJECT] [options]`."""

from sam3d_viewer.cli import main

if __name__ == "__main__":
    main()
