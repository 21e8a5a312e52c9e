"""What this machine offers SAM, found without importing torch."""
