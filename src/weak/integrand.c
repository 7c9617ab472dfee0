#include "weak/integrand.h"

#include <string.h>

#include "formula/calculus.h"

// Formulas are read this far inside a segment's end, where they may jump.
constexpr double NUDGE = 1e-12;
constexpr double BELL_CELLS = 1.5;

// Ripple comes to a focus at a pole. So a value there is a mean over the first few cells, under a bell that
// has no second moment.
static void blur(Arena *arena, Rule *rule) {
    Node *nodes = COPY(arena, Node, rule->nodes, rule->count);
    double width = BELL_CELLS * cell_width(rule->cells[0]), total = 0;
    for (int i = 0; i < rule->count; i++) {
        double square = pow(nodes[i].at / width, 2);
        total += nodes[i].weight *= (1.5 - square) * exp(-square);
    }
    for (int i = 0; i < rule->count; i++)
        nodes[i].weight /= total;
    rule->nodes = nodes;
}

static Patch term_patch(Arena *arena, const Space *space, const WeakTerm *term) {
    Patch patch = space_patch(space);
    for (int d = 0; d < space->layout->axis_count; d++) {
        const Axis *axis = &space->layout->axes[d];
        Node node = {term->at[d], axis_segment(axis, term->at[d], term->side), 1};
        if (term->poles >> d & 1)
            blur(arena, &patch.along[d]);
        else if (term->fixed >> d & 1)
            patch.along[d] =
                rule_create(arena, axis, space->cells[d], space->bases[d], COPY(arena, Node, &node, 1), 1);
        else if (term->kind == WEAK_LIMIT)
            patch.along[d] = space->rules[d];
        if (term->fixed >> d & 1 && term->side > 0 && node.segment > 0)
            rule_add_jump(arena, axis, space->cells[d], space->bases[d], &patch.along[d]);
    }
    return patch;
}

static bool is_multiplier(const Integrand *integrand, int channel) {
    return integrand->space->layout->fields[integrand->leaves[channel]->index].role == ROLE_MULTIPLIER;
}

static double *add_result(Arena *arena, Integrand *integrand, const Expr ***formulas, int *count,
                          const Expr *formula) {
    int same = *count;
    PUSH(arena, *formulas, same, formula);
    PUSH(arena, integrand->results, *count, NEW(arena, double, integrand->count));
    return integrand->results[*count - 1];
}

static void compile(Arena *arena, ExprPool *pool, Integrand *integrand) {
    const Expr **formulas = nullptr, *formula = integrand->term->formula;
    int count = 0;
    integrand->values = add_result(arena, integrand, &formulas, &count, formula);
    for (int a = 0; a < integrand->channel_count; a++) {
        const Expr *slope = expr_partial(pool, formula, integrand->leaves[a]);
        integrand->slopes[a] = add_result(arena, integrand, &formulas, &count, slope);
        for (int b = 0; b <= a; b++) {
            const Expr *second = expr_partial(pool, slope, integrand->leaves[b]);
            if (expr_is_zero(second) && integrand->term->kind == WEAK_SUM)
                continue;
            Bend bend = {{a, b},
                         expr_is_zero(second) ? nullptr
                                              : add_result(arena, integrand, &formulas, &count, second),
                         NEW(arena, double, integrand->count)};
            PUSH(arena, integrand->bends, integrand->bend_count, bend);
            integrand->is_nonlinear |=
                bend.formula && (second->uses & USES_FIELD || integrand->term->kind != WEAK_SUM);
            integrand->is_curved |=
                bend.formula && !is_multiplier(integrand, a) && !is_multiplier(integrand, b);
        }
    }
    integrand->program = program_compile(arena, formulas, count, ~0U);
    integrand->registers = program_registers(arena, integrand->program);
}

Integrand integrand_create(Arena *arena, ExprPool *pool, const Space *space, const WeakTerm *term) {
    ExprList leaves = expr_find(arena, &term->formula, 1, EXPR_FIELD);
    Integrand integrand = {term,
                           space,
                           term_patch(arena, space, term),
                           .channel_count = leaves.count,
                           .leaves = leaves.items,
                           .channels = NEW(arena, Channel, leaves.count),
                           .slopes = NEW(arena, double *, leaves.count),
                           .readings = NEW(arena, double *, leaves.count)};
    size_t work = integrand.count = patch_size(&integrand.patch);
    integrand.weights = patch_weights(arena, &integrand.patch);
    // A limit's force may all lie at one point, however small its cell.
    for (size_t p = 0; term->kind == WEAK_LIMIT && p < integrand.count; p++)
        integrand.weights[p] = 1 / (double)integrand.count;
    for (int c = 0; c < leaves.count; c++) {
        integrand.channels[c] =
            space_channel(space, &integrand.patch, leaves.items[c]->index, leaves.items[c]->orders);
        integrand.readings[c] = NEW(arena, double, integrand.count);
        size_t needed = channel_work(&integrand.channels[c]);
        work = needed > work ? needed : work;
    }
    integrand.work = NEW(arena, double, work);
    compile(arena, pool, &integrand);
    return integrand;
}

static void read_channels(const Integrand *integrand, const double *weights) {
    for (int c = 0; c < integrand->channel_count; c++)
        channel_read(&integrand->channels[c], weights + integrand->channels[c].first, integrand->readings[c],
                     integrand->work);
}

// Of an input or a scalar.
static double leaf_at(const Integrand *integrand, const Expr *leaf, int i) {
    const Axis *axis = &integrand->space->layout->axes[leaf->index];
    const Rule *rule = &integrand->patch.along[leaf->index];
    if (leaf->kind == EXPR_SCALAR)
        return cell_width(rule->cells[i]);
    const Node *node = &rule->nodes[i];
    double low = node->segment ? axis->cuts[node->segment] + NUDGE : 0;
    double high = node->segment + 1 < axis->segment_count ? axis->cuts[node->segment + 1] - NUDGE : 1;
    return axis_input(axis, node->at < low ? low : node->at > high ? high : node->at);
}

static void fill_leaf(const Integrand *integrand, const Expr *leaf, size_t first, int count, double *lanes) {
    int across = integrand->patch.along[1].count, node[] = {(int)(first / across), (int)(first % across)};
    for (int p = 0; leaf->kind != EXPR_FIELD && p < count; p++) {
        lanes[p] = leaf_at(integrand, leaf, node[leaf->index]);
        if (++node[1] == across)
            node[0]++, node[1] = 0;
    }
    for (int c = 0; c < integrand->channel_count; c++)
        if (integrand->leaves[c] == leaf)
            memcpy(lanes, integrand->readings[c] + first, count * sizeof(double));
}

bool integrand_evaluate(const Integrand *integrand, const double *weights) {
    const Program *program = integrand->program;
    read_channels(integrand, weights);
    bool finite = true;
    for (size_t first = 0; first < integrand->count; first += TILE) {
        int count = tile_size(first, integrand->count);
        for (int k = 0; k < program->leaf_count; k++)
            fill_leaf(integrand, program->leaves[k], first, count, program_register(integrand->registers, k));
        program_run(program, integrand->registers, count);
        for (int k = 0; k < program->result_count; k++)
            memcpy(integrand->results[k] + first, program_register(integrand->registers, program->results[k]),
                   count * sizeof(double));
        for (int p = 0; p < count; p++)
            finite &= isfinite(integrand->values[first + p]);
    }
    return finite;
}

void integrand_add_gradient(const Integrand *integrand, const double *factors, double *gradient) {
    for (int c = 0; c < integrand->channel_count; c++) {
        for (size_t p = 0; p < integrand->count; p++)
            integrand->readings[c][p] = factors[p] * integrand->slopes[c][p];
        channel_add_back(&integrand->channels[c], integrand->readings[c],
                         gradient + integrand->channels[c].first, integrand->work);
    }
}

void integrand_change(const Integrand *integrand, const double *step, double *changes) {
    read_channels(integrand, step);
    memset(changes, 0, integrand->count * sizeof(double));
    for (int c = 0; c < integrand->channel_count; c++)
        for (size_t p = 0; p < integrand->count; p++)
            changes[p] += integrand->slopes[c][p] * integrand->readings[c][p];
}
