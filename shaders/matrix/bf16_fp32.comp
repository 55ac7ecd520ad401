#version 450
#extension GL_EXT_bfloat16 : require
#define OPERAND bfloat16_t
#define ACCUMULATOR float
#include "matrix.glsl"
