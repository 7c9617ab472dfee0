#include "separable/nodes.h"

enum { MOST_PANELS = 400 };

// Where ramp is in -1..1, a unit counts as a Cauchy bump of its own width. What of it lies outside the
// segment acts like a polynomial inside, and is spread as Chebyshev points are.
typedef struct {
    double units, sharpest;
} Resolution;

static double spread_units(const Factor *factor, int segment) {
    double spread = 2;
    for (const Unit *unit = factor->units; unit < factor->units + factor->unit_count; unit++)
        if (unit->segment == segment)
            spread += 1 - (atan(unit->shift + unit->slope) - atan(unit->shift - unit->slope)) / M_PI;
    return spread;
}

static Resolution resolution_at(const Factor *factor, int segment, double spread, double ramp) {
    Resolution resolution = {spread / (M_PI * sqrt(1.004 - ramp * ramp)), 0};
    for (const Unit *unit = factor->units; unit < factor->units + factor->unit_count; unit++) {
        if (unit->segment != segment)
            continue;
        double z = fabs(unit->slope * ramp + unit->shift), outside = fabs(unit->shift) - unit->slope;
        double sharpness = unit->slope / (1 + z - (outside > 0 ? outside : 0));
        resolution.units += unit->slope / (M_PI * (1 + z * z));
        if (sharpness > resolution.sharpest && outside < 8)
            resolution.sharpest = sharpness;
    }
    return resolution;
}

double factor_resolution(const Factor *factor, const Axis *axis, int segment, double at) {
    Resolution resolution =
        resolution_at(factor, segment, spread_units(factor, segment), axis_ramp(axis, segment, at));
    return fmax(resolution.units, resolution.sharpest) * 2 / (axis->cuts[segment + 1] - axis->cuts[segment]);
}

typedef struct {
    const Factor *factor;
    double spread, nodes_a_unit;
} Demand;

// Nodes for each unit of ramp.
static double node_density(const Axis *axis, int segment, const Demand *demands, int demand_count,
                           double ramp) {
    double half = (axis->cuts[segment + 1] - axis->cuts[segment]) / 2;
    double cell = (axis->cuts[segment] + (ramp + 1) * half) * DETAIL_CELLS;
    double density = fmax(3, 1.5 * half * axis->detail[cell < DETAIL_CELLS ? (int)cell : DETAIL_CELLS - 1]);
    for (const Demand *demand = demands; demand < demands + demand_count; demand++) {
        Resolution resolution = resolution_at(demand->factor, segment, demand->spread, ramp);
        density = fmax(density, fmax(demand->nodes_a_unit * resolution.units, 2.5 * resolution.sharpest));
    }
    return density;
}

static Demand *list_demands(Arena *arena, const Separable *network, int axis, int segment, int *count) {
    Demand *demands = nullptr;
    for (const SeparableField *field = network->fields; field < network->fields + network->field_count;
         field++)
        for (const Factor *factor = field->factors; factor < field->factors + field->factor_count; factor++)
            if (factor->axis == axis)
                PUSH(arena, demands, *count,
                     (Demand){factor, spread_units(factor, segment),
                              network->axis_count > 1 ? 1.8 + 2.5 / fmax(field->rank, 4) : 4});
    return demands;
}

static void add_panel(Arena *arena, AxisNodes *nodes, int segment, double from, double to) {
    static const double places[PANEL_NODES] = {-0.7745966692414834, 0, 0.7745966692414834};
    static const double weights[PANEL_NODES] = {5.0 / 18, 8.0 / 18, 5.0 / 18};
    for (int k = 0; k < PANEL_NODES; k++)
        PUSH(arena, nodes->nodes, nodes->count,
             (Node){(from + to + places[k] * (to - from)) / 2, segment, weights[k] * (to - from)});
}

static void add_segment(Arena *arena, const Separable *network, int d, int segment, double density,
                        Random *random, AxisNodes *nodes) {
    const Axis *axis = &network->axes[d];
    Arena *scratch = arena_create(arena);
    int demand_count = 0, mark_count = 0;
    const Demand *demands = list_demands(scratch, network, d, segment, &demand_count);
    double *marks = nullptr; // half a node apart
    double ramp = -1;
    do {
        PUSH(scratch, marks, mark_count, ramp);
        ramp += fmax(0.5 / node_density(axis, segment, demands, demand_count, ramp), 1e-9);
    } while (ramp < 1);
    int panels = (int)fmin(ceil(density * mark_count / (2.0 * PANEL_NODES)), MOST_PANELS);
    double low = axis->cuts[segment], half = (axis->cuts[segment + 1] - low) / 2, from = low;
    double slide = 0.7 * (random_uniform(random) - 0.5);
    for (int panel = 1; panel < panels; panel++) {
        double place = (panel + slide) / panels * mark_count;
        int mark = (int)place;
        double next = mark + 1 < mark_count ? marks[mark + 1] : 1;
        double to = low + half * (1 + marks[mark] + (place - mark) * (next - marks[mark]));
        add_panel(arena, nodes, segment, from, to);
        from = to;
    }
    add_panel(arena, nodes, segment, from, axis->cuts[segment + 1]);
    arena_free(scratch);
}

AxisNodes *nodes_resolving(Arena *arena, const Separable *network, double density, uint64_t seed) {
    Random random = {seed};
    AxisNodes *axes = NEW(arena, AxisNodes, network->axis_count);
    for (int d = 0; d < network->axis_count; d++) {
        for (int segment = 0; segment < network->axes[d].segment_count; segment++)
            add_segment(arena, network, d, segment, density, &random, &axes[d]);
        // Each value of a parameter must be right, not their average, so the crowded ends keep their full
        // say.
        for (int i = 0; network->axes[d].is_parameter && i < axes[d].count; i++)
            axes[d].nodes[i].weight = 1.0 / axes[d].count;
        axes[d].quadrature_count = axes[d].count;
    }
    return axes;
}

AxisNodes *nodes_even(Arena *arena, const Separable *network, int count, bool ends) {
    AxisNodes *axes = NEW(arena, AxisNodes, network->axis_count);
    for (int d = 0; d < network->axis_count; d++) {
        for (int i = 0; i < count; i++) {
            double at = ends ? i / (count - 1.0) : (i + 0.5) / count;
            PUSH(arena, axes[d].nodes, axes[d].count,
                 (Node){at, axis_segment(&network->axes[d], at, 0), 1.0 / count});
        }
        axes[d].quadrature_count = count;
    }
    return axes;
}
