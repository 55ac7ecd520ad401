"""Jobs and buffers as data: a shader matched with its arguments and cut to a device's limits."""
