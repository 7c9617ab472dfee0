#include "weak/space.h"

#include <cblas.h>

static void start_axis(Arena *arena, Space *space, int d, Cells cells) {
    const Layout *layout = space->layout;
    const Axis *axis = d < layout->axis_count ? &layout->axes[d] : nullptr;
    space->cells[d] = (Cells){cells.count, COPY(arena, Cell, cells.items, cells.count)};
    space->nodes[d] =
        axis ? basis_nodes(arena, cells) : (AxisNodes){1, 1, COPY(arena, Node, &(Node){.weight = 1}, 1)};
    for (BasisKind kind = 0; kind < (axis ? BASIS_KINDS : 1); kind++)
        space->bases[d][kind] =
            kind == BASIS_JUMPING && axis->segment_count == 1 && !layout->wraps[d]
                ? space->bases[d][BASIS_CONTINUOUS]
                : basis_create(arena, axis, layout->wraps[d], cells, kind, &space->nodes[d]);
    space->rules[d] = rule_create(arena, axis, space->cells[d], space->bases[d], space->nodes[d].nodes,
                                  space->nodes[d].count);
    if (layout->damped[d])
        rule_add_ripple(arena, space->bases[d], space->nodes[d].quadrature_count, &space->rules[d]);
}

Space *space_create(Arena *arena, const Layout *layout, const Cells *cells) {
    Space *space = NEW(arena, Space, 1);
    *space = (Space){layout, .firsts = NEW(arena, int, layout->field_count + 1)};
    for (int d = 0; d < WEAK_AXES; d++)
        start_axis(arena, space, d, cells[d]);
    for (int f = 0; f < layout->field_count; f++) {
        const FieldKind *field = &layout->fields[f];
        space->firsts[f + 1] =
            space->firsts[f] + space->bases[0][field->kinds[0]].size * space->bases[1][field->kinds[1]].size;
        for (int role = (int)field->role + 1; role <= ROLE_COUNT; role++)
            space->starts[role] = space->firsts[f + 1];
    }
    return space;
}

Patch space_patch(const Space *space) {
    Patch patch;
    for (int d = 0; d < WEAK_AXES; d++) {
        patch.along[d] = space->rules[d];
        patch.along[d].count = space->nodes[d].quadrature_count;
    }
    return patch;
}

size_t patch_size(const Patch *patch) {
    return (size_t)patch->along[0].count * patch->along[1].count;
}

double *patch_weights(Arena *arena, const Patch *patch) {
    double *weights = NEW(arena, double, patch_size(patch));
    for (int i = 0, point = 0; i < patch->along[0].count; i++)
        for (int j = 0; j < patch->along[1].count; j++)
            weights[point++] = patch->along[0].nodes[i].weight * patch->along[1].nodes[j].weight;
    return weights;
}

Channel space_channel(const Space *space, const Patch *patch, int field, Orders orders) {
    Channel channel = {.first = space->firsts[field]};
    for (int d = 0; d < WEAK_AXES; d++) {
        BasisKind kind = space->layout->fields[field].kinds[d];
        channel.sizes[d] = space->bases[d][kind].size;
        channel.counts[d] = patch->along[d].count;
        channel.tables[d] = patch->along[d].tables[kind][orders.along[d]];
    }
    return channel;
}

// c[m][n] = op(a) op(b) + keep c, all packed by rows.
static void multiply(CBLAS_TRANSPOSE turn_a, CBLAS_TRANSPOSE turn_b, int m, int n, int k, const double *a,
                     const double *b, double keep, double *c) {
    cblas_dgemm(CblasRowMajor, turn_a, turn_b, m, n, k, 1, a, turn_a == CblasTrans ? m : k, b,
                turn_b == CblasTrans ? k : n, keep, c, n);
}

// Whether it costs less to expand the second axis before the first.
static bool is_second_first(const Channel *channel) {
    double n0 = channel->sizes[0], n1 = channel->sizes[1], p0 = channel->counts[0], p1 = channel->counts[1];
    return n0 * p1 * (n1 + p0) < p0 * n1 * (n0 + p1);
}

size_t channel_work(const Channel *channel) {
    int d = is_second_first(channel);
    return (size_t)channel->counts[d] * channel->sizes[1 - d];
}

void channel_read(const Channel *channel, const double *core, double *values, double *work) {
    int n0 = channel->sizes[0], n1 = channel->sizes[1], p0 = channel->counts[0], p1 = channel->counts[1];
    if (is_second_first(channel)) {
        multiply(CblasNoTrans, CblasTrans, n0, p1, n1, core, channel->tables[1], 0, work);
        multiply(CblasNoTrans, CblasNoTrans, p0, p1, n0, channel->tables[0], work, 0, values);
    } else {
        multiply(CblasNoTrans, CblasNoTrans, p0, n1, n0, channel->tables[0], core, 0, work);
        multiply(CblasNoTrans, CblasTrans, p0, p1, n1, work, channel->tables[1], 0, values);
    }
}

void channel_add_back(const Channel *channel, const double *values, double *core, double *work) {
    int n0 = channel->sizes[0], n1 = channel->sizes[1], p0 = channel->counts[0], p1 = channel->counts[1];
    if (is_second_first(channel)) {
        multiply(CblasTrans, CblasNoTrans, n0, p1, p0, channel->tables[0], values, 0, work);
        multiply(CblasNoTrans, CblasNoTrans, n0, n1, p1, work, channel->tables[1], 1, core);
    } else {
        multiply(CblasNoTrans, CblasNoTrans, p0, n1, p1, values, channel->tables[1], 0, work);
        multiply(CblasTrans, CblasNoTrans, n0, n1, p0, channel->tables[0], work, 1, core);
    }
}

double space_size(const Space *space, const double *weights) {
    double largest = 0;
    for (int f = 0; space->layout->fields[f].role != ROLE_MULTIPLIER; f++) {
        double size = cblas_dnrm2(space->firsts[f + 1] - space->firsts[f], weights + space->firsts[f], 1);
        largest = size <= largest ? largest : size;
    }
    return largest;
}

void space_fit(Arena *arena, const Space *space, int field, const double *values, double *weights) {
    Patch patch = space_patch(space);
    Channel channel = space_channel(space, &patch, field, (Orders){});
    Arena *scratch = arena_create(arena);
    double *weighted = patch_weights(scratch, &patch);
    for (size_t p = 0; p < patch_size(&patch); p++)
        weighted[p] *= values[p];
    channel_add_back(&channel, weighted, weights + channel.first,
                     NEW(scratch, double, channel_work(&channel)));
    arena_free(scratch);
}

// Product r is function r of the smaller basis, times the mix of the other's that the core gives it.
static SeparableField network_field(Arena *arena, const Space *space, int f, const double *core) {
    const BasisKind *kinds = space->layout->fields[f].kinds;
    const Basis *bases[] = {&space->bases[0][kinds[0]], &space->bases[1][kinds[1]]};
    int mixed = bases[1]->size > bases[0]->size, rank = bases[1 - mixed]->size;
    SeparableField field = {rank, .factors = NEW(arena, Factor, WEAK_AXES)};
    for (int d = 0; d < WEAK_AXES; d++) {
        Factor factor = bases[d]->factor;
        if (factor.constant && d != mixed)
            continue;
        factor.axis = d;
        if (d == mixed) {
            factor.mix = NEW(arena, double, (size_t)rank *factor.basis_count);
            multiply(d ? CblasNoTrans : CblasTrans, CblasNoTrans, rank, factor.basis_count, bases[d]->size,
                     core, bases[d]->factor.mix, 0, factor.mix);
        }
        field.factors[field.factor_count++] = factor;
    }
    return field;
}

Separable *space_network(Arena *arena, const Space *space, const double *weights) {
    const Layout *layout = space->layout;
    Arena *scratch = arena_create(arena);
    Separable network = {scratch, layout->axis_count, layout->field_count, (Axis *)layout->axes,
                         NEW(scratch, SeparableField, layout->field_count)};
    for (int f = 0; f < layout->field_count; f++)
        network.fields[f] = network_field(scratch, space, f, weights + space->firsts[f]);
    Separable *copy = separable_copy(arena, &network);
    arena_free(scratch);
    return copy;
}
