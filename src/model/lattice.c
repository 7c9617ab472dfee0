#include "model/lattice.h"

#include <string.h>

#include "base/assume.h"

enum { MOST_TAPS = 4 };

typedef struct {
    int count;
    size_t start, step; // in the lattice's values
    double weights[MOST_TAPS];
} Stencil;

// The last node at or before x, or else the first.
static int node_before(const double *nodes, int count, double x) {
    int low = 0;
    for (int half; (half = count / 2); count -= half)
        low += nodes[low + half] <= x ? half : 0;
    return low;
}

// A derivative, up to the second, of the Lagrange polynomial that is 1 at node k.
static double lagrange_weight(const double *nodes, int count, int k, double x, int order) {
    double derivatives[3] = {1, 0, 0}, denominator = 1;
    for (int m = 0; m < count; m++) {
        if (m == k)
            continue;
        double distance = x - nodes[m];
        derivatives[2] = derivatives[2] * distance + 2 * derivatives[1];
        derivatives[1] = derivatives[1] * distance + derivatives[0];
        derivatives[0] *= distance;
        denominator *= nodes[k] - nodes[m];
    }
    return derivatives[order] / denominator;
}

static int order_along(const Lattice *lattice, int axis, Orders orders) {
    return lattice->inputs[axis] < MAX_COORDINATES ? orders.along[lattice->inputs[axis]] : 0;
}

// Whether the derivative is along a coordinate that is no axis.
static bool vanishes(const Lattice *lattice, Orders orders) {
    int orders_left = orders_total(orders);
    for (int axis = 0; axis < lattice->axis_count; axis++)
        orders_left -= order_along(lattice, axis, orders);
    return orders_left > 0;
}

// Grows outwards from the cell that holds x, as evenly as the ends and breaks allow.
static Stencil place_stencil(const Lattice *lattice, int axis, Orders orders, double x, size_t step) {
    const double *nodes = lattice->nodes[axis];
    int node_count = lattice->node_counts[axis];
    int first = node_before(nodes, node_count, x), last = first, centre = first;
    int degree = x < nodes[0] || x > nodes[node_count - 1] ? 0 : lattice->degrees[axis];
    while (last - first < degree) {
        bool may_rise = last + 1 < node_count && nodes[last + 1] > nodes[last];
        bool may_fall = first > 0 && nodes[first - 1] < nodes[first];
        if (may_rise && (!may_fall || last - centre <= centre - first))
            last++;
        else if (may_fall)
            first--;
        else
            break;
    }
    Stencil stencil = {last - first + 1, first * step, step, {0}};
    for (int k = 0; k < stencil.count; k++)
        stencil.weights[k] =
            lagrange_weight(nodes + first, stencil.count, k, x, order_along(lattice, axis, orders));
    return stencil;
}

static double contract(const Stencil *stencil, int axis_count, const double *values) {
    double sum = 0;
    values += stencil->start;
    for (int k = 0; k < stencil->count; k++, values += stencil->step)
        sum +=
            stencil->weights[k] * (axis_count == 1 ? *values : contract(stencil + 1, axis_count - 1, values));
    return sum;
}

double lattice_value(const Lattice *lattice, Orders orders, const double *point, size_t stride) {
    if (vanishes(lattice, orders))
        return 0;
    Stencil stencils[MAX_COORDINATES];
    size_t step = 1;
    ASSUME(lattice->axis_count >= 0);
    for (int axis = lattice->axis_count - 1; axis >= 0; axis--) {
        stencils[axis] = place_stencil(lattice, axis, orders, point[lattice->inputs[axis] * stride], step);
        step *= lattice->node_counts[axis];
    }
    return lattice->axis_count > 0 ? contract(stencils, lattice->axis_count, lattice->values)
                                   : *lattice->values;
}

typedef struct {
    int count;
    Stencil *stencils; // [node of the grid]
    double *slice;     // what is left of the lattice once this axis and those before it are fixed
} GridAxis;

// Returns the end of what it wrote.
static double *resample(const GridAxis *axis, int axis_count, const double *values, double *out) {
    for (const Stencil *stencil = axis->stencils; stencil < axis->stencils + axis->count; stencil++) {
        if (axis_count == 1) {
            *out++ = contract(stencil, 1, values);
            continue;
        }
        memset(axis->slice, 0, stencil->step * sizeof(double));
        for (int k = 0; k < stencil->count; k++) {
            const double *layer = values + stencil->start + k * stencil->step, weight = stencil->weights[k];
            for (size_t i = 0; i < stencil->step; i++)
                axis->slice[i] += weight * layer[i];
        }
        out = resample(axis + 1, axis_count - 1, axis->slice, out);
    }
    return out;
}

double *lattice_on_grid(Arena *arena, const Lattice *lattice, Orders orders, const double *const *nodes,
                        const int *node_counts) {
    GridAxis axes[MAX_COORDINATES];
    size_t step = 1, point_count = 1;
    for (int axis = lattice->axis_count - 1; axis >= 0; axis--) {
        int input = lattice->inputs[axis], count = node_counts[input];
        axes[axis] = (GridAxis){count, NEW(arena, Stencil, count), NEW(arena, double, step)};
        for (int i = 0; i < count; i++)
            axes[axis].stencils[i] = place_stencil(lattice, axis, orders, nodes[input][i], step);
        step *= lattice->node_counts[axis];
        point_count *= count;
    }
    double *values = NEW(arena, double, point_count);
    if (lattice->axis_count > 0 && !vanishes(lattice, orders))
        resample(axes, lattice->axis_count, lattice->values, values);
    return values;
}

const Lattice *lattice_of(const Model *model, const Expr *node) {
    for (int l = 0; node->kind == EXPR_FIELD && l < model->lattice_count; l++)
        if (model->lattices[l].field == node->index)
            return &model->lattices[l];
    return nullptr;
}
