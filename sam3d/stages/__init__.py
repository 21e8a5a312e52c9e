"""The last stages, of which a run has at most one: the paper's ensemble, and refinement.

A stage is a module here, and a switch in `Params` that is marked with `LastStage`.
"""
