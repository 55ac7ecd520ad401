"""`mangekyo inspect`: what shaders declare, a test to start from, and which of a folder's can be run."""
