#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#define OPERAND int8_t
#define ACCUMULATOR int
#include "matrix.glsl"
