// Cooperative multiply-adds on tiles that stay in registers. A team is a subgroup, or at workgroup scope a group.
// It is GLSL because the shape must be a specialization constant, which Slang's matrices cannot take.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_control_flow_attributes : require

// At workgroup scope NVIDIA's driver lays matrices out by the default size, whatever it is specialized to.
layout(local_size_x = 256, local_size_x_id = 0) in;
layout(constant_id = 1) const int rows = 16;
layout(constant_id = 2) const int columns = 16;
layout(constant_id = 3) const int depth = 16;
// A team multiplies each of `down` left tiles by each of `across` right ones, into a sum of their own.
layout(constant_id = 4) const int down = 2;
layout(constant_id = 5) const int across = 2;
layout(constant_id = 6) const int scope = gl_ScopeSubgroup;

layout(binding = 0) readonly buffer Lefts { OPERAND lefts[]; };
layout(binding = 1) readonly buffer Rights { OPERAND rights[]; };
layout(binding = 2) readonly buffer Expected { ACCUMULATOR expected[]; };
// The sums of one team for each set of operands. All teams hold theirs against `expected`.
layout(binding = 3) writeonly buffer Sums { ACCUMULATOR sums[]; };
layout(binding = 4) buffer Runs { uint runs[]; };
layout(binding = 5) buffer Wrong { uint wrong[]; };
layout(push_constant) uniform Work { uint steps; uint sets; };

#define Left coopmat<OPERAND, scope, rows, depth, gl_MatrixUseA>
#define Right coopmat<OPERAND, scope, depth, columns, gl_MatrixUseB>
#define Sum coopmat<ACCUMULATOR, scope, rows, columns, gl_MatrixUseAccumulator>
#define EACH(name, count) [[unroll]] for (int name = 0; name < count; name++)
const int BY_ROWS = gl_CooperativeMatrixLayoutRowMajor;

void main()
{
    bool isWholeGroup = scope == gl_ScopeWorkgroup;
    uint team = isWholeGroup ? gl_WorkGroupID.x : gl_WorkGroupID.x * gl_NumSubgroups + gl_SubgroupID;
    uint own = team % sets;

    Left first[down], second[down];
    Right right[across];
    Sum sum[down][across];
    EACH(i, down) coopMatLoad(first[i], lefts, (own * down + i) * 2 * rows * depth, depth, BY_ROWS);
    EACH(i, down) coopMatLoad(second[i], lefts, ((own * down + i) * 2 + 1) * rows * depth, depth, BY_ROWS);
    EACH(j, across) coopMatLoad(right[j], rights, (own * across + j) * depth * columns, columns, BY_ROWS);
    EACH(i, down) EACH(j, across) sum[i][j] = coopMatMulAdd(first[i], right[j], Sum(0));

    for (uint step = 0; step < steps; step++)
    {
        EACH(i, down) EACH(j, across) sum[i][j] = coopMatMulAdd(second[i], right[j], sum[i][j]);
        EACH(i, down) EACH(j, across) sum[i][j] = coopMatMulAdd(first[i], right[j], sum[i][j]);
    }

    bool differs = false;
    EACH(i, down) EACH(j, across)
    {
        uint place = ((own * down + i) * across + j) * rows * columns;
        Sum wanted;
        coopMatLoad(wanted, expected, place, columns, BY_ROWS);
        [[unroll]] for (int element = 0; element < wanted.length(); element++)
            differs = differs || sum[i][j][element] != wanted[element];
        if (team < sets)
            coopMatStore(sum[i][j], sums, place, columns, BY_ROWS);
    }
    if (differs)
        atomicOr(wrong[team], 1);
    if (isWholeGroup ? gl_LocalInvocationIndex == 0 : subgroupElect())
        runs[team] += 1;
}
