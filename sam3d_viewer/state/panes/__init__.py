"""What the 3D view and the frame pictures show for a snapshot."""
