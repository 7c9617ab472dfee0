#include "model/lattice.h"

enum { MOST_TAPS = 4 };

typedef struct {
    int count;
    size_t step; // between neighbouring values along the axis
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

// Grows outwards from the cell that holds x, as evenly as the ends and breaks allow. Returns its first node.
static int place_stencil(const double *nodes, int node_count, int degree, double x, int order,
                         Stencil *stencil) {
    int first = node_before(nodes, node_count, x), last = first, centre = first;
    if (x < nodes[0] || x > nodes[node_count - 1])
        degree = 0;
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
    stencil->count = last - first + 1;
    for (int k = 0; k < stencil->count; k++)
        stencil->weights[k] = lagrange_weight(nodes + first, stencil->count, k, x, order);
    return first;
}

static double contract(const Stencil *stencil, int axis_count, const double *values) {
    double sum = 0;
    for (int k = 0; k < stencil->count; k++, values += stencil->step)
        sum +=
            stencil->weights[k] * (axis_count == 1 ? *values : contract(stencil + 1, axis_count - 1, values));
    return sum;
}

double lattice_value(const Lattice *lattice, Orders orders, const double *point, size_t stride) {
    Stencil stencils[MAX_COORDINATES];
    const double *values = lattice->values;
    size_t step = 1;
    int orders_left = orders_total(orders);
    for (int axis = lattice->axis_count - 1; axis >= 0; axis--) {
        int input = lattice->inputs[axis], order = input < MAX_COORDINATES ? orders.along[input] : 0;
        values += step * place_stencil(lattice->nodes[axis], lattice->node_counts[axis],
                                       lattice->degrees[axis], point[input * stride], order, &stencils[axis]);
        stencils[axis].step = step;
        step *= lattice->node_counts[axis];
        orders_left -= order;
    }
    if (orders_left) // along a coordinate that is no axis
        return 0;
    return lattice->axis_count > 0 ? contract(stencils, lattice->axis_count, values) : *values;
}
