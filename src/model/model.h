// A model is a small graph: networks and lattices give fields, and formulas of those give the outputs.
// Training, `eval`, the model file and C export all read this one description.
#pragma once

#include "kernel/network.h"

// One field by values on a tensor grid, read by local cubic interpolation. How a grid solution is stored.
// A repeated node marks a break that no stencil crosses; at it, the later value holds.
// Beyond its first and last nodes it is constant.
typedef struct {
    int axis_count; // 0: a single number
    int inputs[MAX_COORDINATES], node_counts[MAX_COORDINATES];
    const double *nodes[MAX_COORDINATES];
    int degrees[MAX_COORDINATES]; // 3, or 1 for straight lines, or 0 to hold the earlier value
    const double *values;         // the last axis varies fastest
    int field;
} Lattice;

typedef struct {
    Arena *arena;
    ExprPool *pool;
    int input_count, field_count;

    int network_count, lattice_count, scalar_count;
    Network *networks;
    Lattice *lattices;
    int *scalar_offsets; // EXPR_SCALAR k is weights[scalar_offsets[k]]

    int weight_count, weight_capacity;
    double *weights; // moves when a layer or scalar is added

    // For a solution these are the problem's fields, in its order.
    int output_count;
    const char **output_names;
    const Expr **outputs; // of inputs, scalars and fields, with derivatives up to second order
} Model;

// Every formula given to the model must belong to `pool`.
Model *model_create(Arena *arena, ExprPool *pool, int input_count);
// Layers go to the network added last; their weights start at zero. Each returns the new thing's number.
int model_add_network(Model *model, const Expr *const *features, int feature_count);
int model_add_layer(Model *model, Layer layer); // fills in fan_in and offset; no sources: the layer before
int model_add_scalar(Model *model, double value);
int model_add_lattice(Model *model, Lattice lattice); // returns its field; keeps the pointers
void model_add_output(Model *model, const char *name, const Expr *formula);

// For each field, the coordinates that it depends on.
uint32_t *model_coordinates_of(Arena *arena, const Model *model);

// Formulas of a model's inputs, scalars and fields (its outputs, say), ready to run. Each run reads
// the weights that the model then has. The model must not grow meanwhile. A run may allocate.
typedef struct Evaluator Evaluator;
Evaluator *evaluator_create(Arena *arena, const Model *model, const Expr *const *formulas, int count,
                            int threads);
// values[point][formula] at points[point][input].
void evaluator_run(Evaluator *evaluator, const double *points, size_t point_count, double *values);
// The same on the tensor grid of nodes[input][node_counts[input]], the last input varying fastest. Much
// faster: a network of one input is evaluated once a node.
void evaluator_run_grid(Evaluator *evaluator, const double *const *nodes, const int *node_counts,
                        double *values);
