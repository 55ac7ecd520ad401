"""Things that measure, but run no shader."""
