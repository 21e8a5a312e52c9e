"""The panels that explain a result: Decisions, Why, Suspects and Pins."""
