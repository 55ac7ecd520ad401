"""The WebGPU back end, and the only importer of `wgpu`."""
