#include "separable/moments.h"

#include <string.h>

#include "separable/nodes.h"

enum { MOMENTS_FOR_THREADS = 64 };

// Hat h rises over nodes [bounds[h], bounds[h + 1]) and falls over the next span. Spans are whole panels.
typedef struct {
    int count, node_count;
    int *bounds;
    double *rise; // [node]
} Hats;

static Hats hats_on(Arena *arena, const AxisNodes *axis, double span_panels) {
    int panels = axis->quadrature_count / PANEL_NODES, spans = (int)ceil(panels / span_panels);
    Hats hats = {spans + 1, axis->quadrature_count, NEW(arena, int, spans + 3),
                 NEW(arena, double, axis->quadrature_count)};
    for (int span = 0; span <= spans; span++)
        hats.bounds[span + 1] = span * panels / spans * PANEL_NODES;
    hats.bounds[spans + 2] = axis->quadrature_count;
    double start = 0;
    for (int span = 1; span <= spans; span++) {
        double length = 0;
        for (int i = hats.bounds[span]; i < hats.bounds[span + 1]; i++)
            length += axis->nodes[i].weight;
        for (int i = hats.bounds[span]; i < hats.bounds[span + 1]; i++)
            hats.rise[i] = (axis->nodes[i].at - start) / length;
        start += length;
    }
    return hats;
}

static double hat_value(const Hats *hats, int h, int node) {
    return node < hats->bounds[h + 1] ? hats->rise[node] : 1 - hats->rise[node];
}

// Scaled so that for a constant residual the moments' squares sum to weight² times the rows'.
static Moment moment_under(Arena *arena, const TermPoints *term, const Hats *hats, const int *which,
                           double weight) {
    int first[2], last[2];
    for (int k = 0; k < 2; k++) {
        first[k] = hats[k].bounds[which[k]];
        last[k] = hats[k].bounds[which[k] + 2];
    }
    size_t size = (size_t)(last[0] - first[0]) * (last[1] - first[1]);
    Moment moment = {.rows = NEW(arena, int, size), .weights = NEW(arena, double, size)};
    double volume = 0;
    for (int j = first[1]; j < last[1]; j++)
        for (int i = first[0]; i < last[0]; i++) {
            int row = moment.rows[moment.count] = j * hats[0].node_count + i;
            double hat = hat_value(&hats[0], which[0], i) * hat_value(&hats[1], which[1], j);
            moment.weights[moment.count++] = hat * sqrt(term->shares[row]);
            volume += hat * term->shares[row];
        }
    for (int k = 0; k < moment.count; k++)
        moment.weights[k] *= weight / sqrt(volume);
    return moment;
}

void collocation_add_moments(Arena *arena, Collocation *collocation, double weight) {
    const Hats flat = {1, 1, (int[]){0, 0, 1}, (double[]){0}};
    for (int t = 0; t < collocation->term_count; t++) {
        const TermPoints *term = &collocation->terms[t];
        if (!term->term->over || __builtin_popcount(term->term->over) > 2)
            continue;
        Hats hats[2] = {flat, flat};
        for (int d = 0, k = 0; d < collocation->axis_count; d++)
            if (term->term->over >> d & 1)
                hats[k++] = hats_on(arena, &collocation->axes[d], term->term->ripple_relief > 0 ? 1.5 : 3);
        if (term->row_count != hats[0].node_count * hats[1].node_count)
            continue;
        for (int h = 0; h < hats[0].count * hats[1].count; h++) {
            Moment moment = moment_under(arena, term, hats, (int[]){h % hats[0].count, h / hats[0].count},
                                         weight * (1 + term->term->ripple_relief));
            moment.term = t;
            PUSH(arena, collocation->moments, collocation->moment_count, moment);
            collocation->row_count++;
        }
    }
}

void moments_apply(const Collocation *collocation, double *rows) {
    double *sums = rows + collocation->row_count - collocation->moment_count;
#pragma omp parallel for schedule(static, 8) if (collocation->moment_count >= MOMENTS_FOR_THREADS)
    for (int m = 0; m < collocation->moment_count; m++) {
        const Moment *moment = &collocation->moments[m];
        const double *term_rows = rows + collocation->terms[moment->term].first_row;
        double total = 0;
#pragma omp simd reduction(+ : total)
        for (int k = 0; k < moment->count; k++)
            total += moment->weights[k] * term_rows[moment->rows[k]];
        sums[m] = total;
    }
}

void moments_fold(const Collocation *collocation, const double *rows, double *folded) {
    size_t first = collocation->row_count - collocation->moment_count;
    memcpy(folded, rows, first * sizeof(double));
    for (int m = 0; m < collocation->moment_count; m++) {
        const Moment *moment = &collocation->moments[m];
        double *term_rows = folded + collocation->terms[moment->term].first_row, value = rows[first + m];
        for (int k = 0; k < moment->count; k++)
            term_rows[moment->rows[k]] += moment->weights[k] * value;
    }
}
