"""The OpenGL back end, and the only importer of `moderngl`."""
