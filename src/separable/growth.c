#include "separable/growth.h"

#include "separable/nodes.h"
#include "separable/shape.h"

// Shares of the loss. A residual settles in whichever relation yields most easily, which need not be that of
// the field that is too coarse; and fields that drive each other have the same fine features. So fields grow
// together.
typedef struct {
    double *by_field;
    double rank;
    double units[MAX_AXES];
    double *by_node[MAX_AXES];
} Needs;

static void add_field_needs(Arena *arena, const Separable *network, int f, const SeparableLoss *loss,
                            const Collocation *collocation, const double *rows, Needs *needs) {
    double all = 0, removable = 0;
    for (const TermPoints *term = collocation->terms; term < collocation->terms + collocation->term_count;
         term++)
        for (int row = 0; term->term->owner == f && row < term->row_count; row++)
            all += rows[term->first_row + row] * rows[term->first_row + row];
    const SeparableField *field = &network->fields[f];
    for (int k = 0; k < field->factor_count && !field->factors[k].constant; k++) {
        int d = field->factors[k].axis;
        const double *by_node = separable_loss_removable(arena, loss, rows, f, k);
        for (int i = 0; i < collocation->axes[d].count; i++) {
            needs->by_node[d][i] += by_node[i];
            needs->units[d] += by_node[i];
            removable += by_node[i];
        }
    }
    needs->by_field[f] = all;
    needs->rank += field->factor_count > 1 ? fmax(all - removable, 0.5 * all) : 0;
}

// Moves what lies at ends and inner lines to the nearest node of the quadrature, and flattens the peaks.
static void spread_need(const AxisNodes *nodes, double *by_node) {
    int inner = nodes->quadrature_count;
    for (int i = inner; i < nodes->count; i++) {
        int nearest = 0;
        while (nearest + 1 < inner && nodes->nodes[nearest].at < nodes->nodes[i].at)
            nearest++;
        by_node[nearest] += by_node[i];
    }
    for (int i = 0; i < inner; i++)
        by_node[i] = pow(by_node[i], 0.75);
}

// Units go to even quantiles of the need, each as steep as the factor's finest detail there.
static void widen(Separable *network, int f, int k, const AxisNodes *nodes, const double *by_node,
                  Random *random) {
    const Factor *factor = &network->fields[f].factors[k];
    const Axis *axis = &network->axes[factor->axis];
    double total = 0;
    for (int i = 0; i < nodes->quadrature_count; i++)
        total += by_node[i];
    int count = factor_units_to_fill(factor, axis,
                                     1 + (int)(factor->unit_count * (network->axis_count == 2 ? 0.1 : 0.2)));
    double passed = 0, start = 0.1 + 0.8 * random_uniform(random);
    for (int i = 0, placed = 0; i < nodes->quadrature_count && total > 0; i++) {
        const Node *node = &nodes->nodes[i];
        for (passed += by_node[i] * count / total; placed < count && passed > placed + start; placed++) {
            double at = node->at + 0.5 * node->weight * (random_uniform(random) - 0.5);
            separable_add_unit(network, f, k, at, 1.3 * factor_resolution(factor, axis, node->segment, at));
        }
    }
}

static void grow_field(Separable *network, int f, const Needs *needs, double least,
                       const Collocation *collocation, Random *random) {
    const SeparableField *field = &network->fields[f];
    int rank = field->rank + (needs->rank >= least ? 1 + (int)(field->rank * 0.3) : 0);
    for (int k = 0; k < field->factor_count && !field->factors[k].constant; k++) {
        int d = field->factors[k].axis;
        // Of two factors, neither can hold more products than it has basis functions.
        bool crowded = field->factor_count == 2 && rank > field->factors[k].basis_count * 0.6;
        if (needs->units[d] >= least || crowded)
            widen(network, f, k, &collocation->axes[d], needs->by_node[d], random);
    }
    while (field->factor_count > 1 && field->rank < rank)
        separable_add_product(network, f, fmin(0.3, fmax(1e-6, sqrt(needs->by_field[f]))), random);
}

void separable_grow(Separable *network, const SeparableLoss *loss, const Collocation *collocation,
                    const double *rows, double least_share, Random *random) {
    Arena *scratch = arena_create(network->arena);
    Needs needs = {.by_field = NEW(scratch, double, network->field_count)};
    for (int d = 0; d < network->axis_count; d++)
        needs.by_node[d] = NEW(scratch, double, collocation->axes[d].count);
    double greatest_field = 0;
    for (int f = 0; f < network->field_count; f++) {
        add_field_needs(scratch, network, f, loss, collocation, rows, &needs);
        greatest_field = fmax(greatest_field, needs.by_field[f]);
    }
    double greatest = needs.rank;
    for (int d = 0; d < network->axis_count; d++) {
        greatest = fmax(greatest, needs.units[d]);
        spread_need(&collocation->axes[d], needs.by_node[d]);
    }
    for (int f = 0; f < network->field_count; f++)
        if (network->fields[f].factor_count == 1 || needs.by_field[f] >= 0.1 * least_share * greatest_field)
            grow_field(network, f, &needs, least_share * greatest, collocation, random);
    arena_free(scratch);
}
