SAXPY = """\
__global__ void saxpy(const float* x, float* y, float a)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] += a * x[i];
}
"""
#: With names of its own, as people write it by hand.
SCALE_PTX = """\
.version 7.0
.target sm_75
.address_size 64

/* Adds `by` to each. */
.visible .entry shift(.param .u64 values, .param .u32 by, .param .b32 factor)
{
    .reg .b32 i, n, v; .reg .f32 f, g; .reg .b64 p, o;
    ld.param.u64 p, [values]; ld.param.u32 n, [by]; ld.param.f32 f, [factor];
    mov.u32 i, %tid.x; mul.wide.u32 o, i, 4; add.u64 p, p, o;
    ld.global.s32 v, [p]; add.s32 v, v, n;
    cvt.rn.f32.s32 g, v; mul.f32 g, g, f; cvt.rni.s32.f32 v, g;
    st.global.s32 [p], v;
    ret;
}
"""


def kernel(parameters, body, head=""):
    return (
        f"{head}\n__global__ void run({parameters}) {{ unsigned i = blockIdx.x * blockDim.x + threadIdx.x; {body} }}\n"
    )
