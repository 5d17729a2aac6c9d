"""Takes permissions away from the real operator, one at a time, and compares what happens with our verdict.

`scenarios` says what the operator is asked to do, in `steps`. `plan` asks the binary which grants a scenario needs, and
what it says of each that is missing. `sweep` runs a `trial` for each of them, and `report` judges the results.
"""
