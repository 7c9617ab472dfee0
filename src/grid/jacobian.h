// The equations' derivatives with respect to the values.
//
// Stage j of a step of length h changes by  A_j y_j + M_j Σ_k D_jk y_k / h + C_j u_j,  where D is the grid's
// rate_weights and k also runs over the end of the step before. The step's matrix B is the part of this that
// acts on its own states.
#pragma once

#include "grid/terms.h"

typedef enum { BLOCK_STATES, BLOCK_RATES, BLOCK_CONTROLS, BLOCK_KINDS } BlockKind; // A, M and C

// D, less its first column, is V Λ V⁻¹. Λ is diagonal but for a block [[re, im], [-im, re]] for each complex
// pair. So if A and M are the same at all stages, B falls apart into these modes.
typedef struct {
    double vectors[MOST_NODES * MOST_NODES], inverse[MOST_NODES * MOST_NODES]; // V and V⁻¹, by rows
    double real[MOST_NODES], imaginary[MOST_NODES];
} StageModes;

typedef struct {
    Grid *grid;
    Sparse blocks[2][BLOCK_KINDS]; // of row 0, and of the later rows: one set of values each, unless frozen
    // [step]: counts the changes of its matrix, from 0 before there is one. Steps of a frozen form that are
    // equally long have the same matrix: the first of them is their twin, and keeps the count.
    int *versions, *twins;
    bool *current; // [step]
    int *positions;
    StageModes modes;
} Jacobian;

Jacobian *jacobian_create(Arena *arena, Grid *grid);

// Linearizes a step at these values. For linear equations that is done once, until jacobian_forget.
void jacobian_update(Jacobian *jacobian, const double *values, int step);
void jacobian_update_all(Jacobian *jacobian, const double *values);
// After a change of the grid's parameters, unknowns or time shift.
void jacobian_forget(Jacobian *jacobian);

Sparse jacobian_block(const Jacobian *jacobian, BlockKind kind, int row);
// D_jk / h, with k = -1 for the end of the step before.
double jacobian_rate_weight(const Jacobian *jacobian, int step, int j, int k);

// out[stage][size] = V⁻¹ in if `to_modes`, else V in; for the transpose of B, Vᵀ in and V⁻ᵀ in.
void jacobian_mix_stages(const Jacobian *jacobian, int step, bool to_modes, bool transposed, const double *in,
                         double *out);

// out = B in, or its transpose; both are [stage][size]. `work` has room for `size` numbers.
void jacobian_apply(const Jacobian *jacobian, int step, bool transposed, const double *in, double *work,
                    double *out);
