"""2D masks: computed by SAM and cached, or made elsewhere."""
