"""An optional last stage that regroups the scene's surface by the vote of every view.

`visibility` and `affinity` count the votes, `planes` finds walls and floors, and `superpoints` cuts
pictures and rugs out of them. `region_growing` joins `groups` into a `hierarchy`, and `instances`
cuts that at the threshold.
"""
