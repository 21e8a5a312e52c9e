"""The parts of the document. Each holds one kind of state, and signals each kind of change."""
