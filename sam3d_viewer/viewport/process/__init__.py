"""The renderer's child process, and the messages to and from it."""
