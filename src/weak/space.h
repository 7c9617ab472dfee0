// Fields of one or two inputs, each a full table of weights over two bases:
//     field(x, y) = Σ_ij core[i][j] X_i(x) Y_j(y).
// That is a separable network whose units stand still. With one input, the second axis is a single point.
#pragma once

#include "weak/basis.h"

enum { WEAK_AXES = 2 };

// Weights are laid out by role, in this order.
typedef enum { ROLE_STATE, ROLE_CONTROL, ROLE_MULTIPLIER, ROLE_COUNT } Role;

typedef struct {
    Role role;
    BasisKind kinds[WEAK_AXES];
    double low, high; // infinite where free
} FieldKind;

static inline bool field_is_bounded(const FieldKind *field) {
    return isfinite(field->low) || isfinite(field->high);
}

// What stays the same as a space is refined.
typedef struct {
    int axis_count, field_count;
    const Axis *axes;
    bool wraps[WEAK_AXES];
    const FieldKind *fields; // in order of role; states and multipliers pair off
    bool damped[WEAK_AXES];  // terms read the ripple along it
} Layout;

typedef struct {
    const Layout *layout;
    Cells cells[WEAK_AXES];
    AxisNodes nodes[WEAK_AXES];
    Basis bases[WEAK_AXES][BASIS_KINDS];
    Rule rules[WEAK_AXES];      // at all the nodes
    int *firsts;                // [field + 1]: of each field's weights
    int starts[ROLE_COUNT + 1]; // the same for each role
} Space;

// The tensor grid of two rules. Values on it are [node of the first][node of the second].
typedef struct {
    Rule along[WEAK_AXES];
} Patch;

// A field's derivative at a patch, as a linear map of its core.
typedef struct {
    int first;                       // weight
    int sizes[WEAK_AXES];            // of the core
    int counts[WEAK_AXES];           // of the nodes
    const double *tables[WEAK_AXES]; // [node][function]
} Channel;

Space *space_create(Arena *arena, const Layout *layout, const Cells *cells);

// The Gauss nodes of the whole domain.
Patch space_patch(const Space *space);
size_t patch_size(const Patch *patch);
// [point]: the products of the nodes' weights.
double *patch_weights(Arena *arena, const Patch *patch);

Channel space_channel(const Space *space, const Patch *patch, int field, Orders orders);

// `work` holds channel_work doubles.
size_t channel_work(const Channel *channel);
void channel_read(const Channel *channel, const double *core, double *values, double *work);
// Adds the transposed map.
void channel_add_back(const Channel *channel, const double *values, double *core, double *work);

// The largest RMS of any state or control.
double space_size(const Space *space, const double *weights);

// Adds to the field's weights the nearest fit of `values`, which are on space_patch.
void space_fit(Arena *arena, const Space *space, int field, const double *values, double *weights);

// In a new child of `arena`.
Separable *space_network(Arena *arena, const Space *space, const double *weights);
