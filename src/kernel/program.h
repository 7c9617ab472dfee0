// Formulas compiled into straight-line code that runs over a tile of points.
#pragma once

#include "formula/expr.h"

enum { TILE = 64 };

// A program works on registers[register_count][TILE]. Fill register k with leaves[k], run it, and read
// formula j from register results[j]. A run never overwrites a leaf.
typedef struct {
    int leaf_count;
    const Expr **leaves;
    int result_count;
    int *results;
    int register_count;
    int instruction_count;
    struct Instruction *instructions;
} Program;

// Inputs, scalars, fields and EXPR_DIFF nodes are leaves. So is each largest part that is not a constant and
// uses nothing in `varying` (a mask of USES_*), so that the caller can compute those once. ~0U: no such
// parts.
const Program *program_compile(Arena *arena, const Expr *const *formulas, int count, unsigned varying);
double *program_registers(Arena *arena, const Program *program);

// Safe inside an OpenMP region. Lanes from `count` on may be computed too, and hold anything.
void program_run(const Program *program, double *registers, int count);

// values[formula][point] of formulas of the inputs alone, at points[point][input_count].
void formulas_at_points(Arena *arena, const Expr *const *formulas, int formula_count, const double *points,
                        int input_count, size_t point_count, double *values);

static inline double *program_register(double *registers, int index) {
    return registers + (size_t)index * TILE;
}

// How many of `total` points are in the tile that starts at `first`.
static inline int tile_size(size_t first, size_t total) {
    return total - first < TILE ? (int)(total - first) : TILE;
}

// lanes[i] = from[i*stride]
static inline void tile_gather(const double *from, size_t stride, int count, double *lanes) {
    for (int i = 0; i < count; i++)
        lanes[i] = from[i * stride];
}
