"""`mangekyo report` and `mangekyo verdict`: saved runs, for people to read."""
