"""Running SAM's network. Only these modules import torch."""
