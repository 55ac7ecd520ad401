import numpy as np

x = np.arange(1, 4097, dtype=np.float32)
ADD, GROW, SCALE, COUNT_DOWN, CLAMP_FEW, CLAMP = range(6)


def double(gpu, y=None, limit=4096, x=x):
    return gpu.job("double.comp", threads=4096, limit=limit, x=x, y=np.zeros(4096, np.float32) if y is None else y)


def in_place(gpu, way, y=x):
    return gpu.job("in_place.comp", threads=4096, way=way, y=y)
