// The plan for computing some formulas of a model over one tile of points, and their derivatives with respect
// to its weights. A plan never changes; each thread runs it in `bytes` of its own memory.
#pragma once

#include "kernel/kernels.h"
#include "model/model.h"

// Input i of point p is values[p*point_stride + i*input_stride]. Formulas may hold inputs from `input_count`
// on; the caller fills their registers.
typedef struct {
    const double *values;
    size_t point_stride, input_stride;
    int input_count, count;
} TilePoints;

// d formula / d leaf, and the program's result that holds it.
typedef struct {
    int formula, result;
} Slope;

// How one leaf of the program is filled, and how the formulas depend on it.
typedef struct {
    const Lattice *lattice; // or null
    int row, channel;       // for a network's field
    int slope_count;
    Slope *slopes;
} PlanLeaf;

typedef struct {
    Pass pass;
    const Program *features; // result feature*channel_count + channel
    int leaf_count;
    int *leaves;
    const bool **layers_of; // [formula]: the layers that it depends on, or null if none
    size_t units_at, unit_bytes;
} NetworkPlan;

typedef struct {
    const Model *model;
    const Kernels *kernels;
    const Program *program; // its registers start the memory, and its results start with the formulas
    PlanLeaf *leaves;
    int network_count;
    NetworkPlan *networks; // only those that the formulas use
    size_t features_at, cotangents_at, bytes;
} Plan;

// Only a `reversible` plan can be run backward.
const Plan *plan_create(Arena *arena, const Model *model, const Expr *const *formulas, int count,
                        const Kernels *kernels, bool reversible);

// `weights` are in the precision of the plan's kernels.
void plan_forward(const Plan *plan, const void *weights, TilePoints points, void *memory);

static inline const double *plan_result(const Plan *plan, void *memory, int result) {
    return program_register(memory, plan->program->results[result]);
}

enum { EVERY_FORMULA = -1 };

// The layers that a reverse pass goes through, or null if none.
static inline const bool *plan_layers_of(const NetworkPlan *step, int formula) {
    return formula == EVERY_FORMULA ? step->pass.layers : step->layers_of[formula];
}

// After plan_forward in the same memory: adds d(Σ seeds[formula][TILE] × formulas)/d weights, over one
// formula or EVERY_FORMULA, to `sensitivity`.
void plan_backward(const Plan *plan, const void *weights, int count, void *memory, int formula,
                   const double *seeds, const Sensitivity *sensitivity);

// Sets touched[w] for each weight that the formula may depend on.
void plan_mark_weights(const Plan *plan, int formula, bool *touched);
