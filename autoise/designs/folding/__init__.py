"""Sequential circuits for an accelerator, which take turns on the logic that its source repeats.

`units` parts a trace into units and glue, `plans` decides what registers hold, `schedule` when
everything runs, and `staging` where the pipelines are cut. `circuits` wires it all, and `curve`
tries the choices.
"""
