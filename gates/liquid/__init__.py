"""cinematic_liquid: a three-dimensional liquid with rigid bodies, by two solvers, and its picture."""
