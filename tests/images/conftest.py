import numpy as np
import pytest


@pytest.fixture
def sample(gpu, glsl):
    """What a shader gets from an expression, in which `t` is a resource of the given type."""

    def values(declared, expression, t, **more):
        shader = glsl(
            f"layout(binding = 0) uniform {declared}; layout(binding = 1) buffer Out {{ vec4 seen; }};",
            f"seen = vec4({expression});",
            "local_size_x = 1",
        )
        return gpu.job(shader, threads=1, t=t, seen=np.zeros(4, np.float32), **more).run().seen

    return values


@pytest.fixture
def paint(gpu, write):
    """A draw of a fragment shader with one output `c`. With `corner=` it draws those vertices, and else covers."""
    vertex = write("layout(location = 0) in vec3 corner; void main() { gl_Position = vec4(corner, 1); }", ".vert")

    def draw(body, declared="", outputs="layout(location = 0) out vec4 c;", **options):
        fragment = write(f"{declared} {outputs} void main() {{ {body} }}", ".frag")
        return gpu.draw(*[vertex] * ("corner" in options), fragment, **options)

    return draw
