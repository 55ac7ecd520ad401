#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define OPERAND float16_t
#define ACCUMULATOR float
#define main arithmetic
#include "../matrix/matrix.glsl"
#undef main
#include "churn.glsl"
