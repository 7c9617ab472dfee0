// JᵀJ of a separable network. For a factor A and a strip B of the columns,
//     G[A][B] = Σ_node (dF_A/dweights at the node)ᵀ  Σ_{rows at the node} z_Aᵀ J_B,
// which takes about basis_count times less work than multiplying whole rows of J. Each strip is one thread's,
// so the sums do not depend on the schedule.
#include <omp.h>
#include <string.h>

#include "kernel/vector.h"
#include "separable/gram_plan.h"
#include "separable/spread.h"

enum { LOOK_AHEAD = 12 }; // points

// Another thread may have written z, and the points at a node lie far apart.
static inline void prefetch(const double *first, int last) {
    for (int k = 0; k < last; k += WIDEST_VECTOR)
        __builtin_prefetch(first + k);
    __builtin_prefetch(first + last);
}

// Packs the z of the points at one node, and sums their zᵀz.
static void sum_pairs(const SeparableLoss *loss, const AxisSums *axis, int node, const Workspace *work) {
    double *pairs = axis->pairs + (size_t)node * axis->width * axis->width;
    memset(pairs, 0, (size_t)axis->width * axis->width * sizeof(double));
    for (int k = 0; k < loss->piece_count; k++) {
        const Piece *piece = &loss->pieces[k];
        Sheet sheet = axis->sheets[k];
        int count = sheet.width ? sheet.starts[node + 1] - sheet.starts[node] : 0;
        if (!count)
            continue;
        size_t stride = sheet.stride;
        double *packed = sheet.z + sheet.starts[node] * stride;
        for (int p = 0; p < count; p++) {
            const double *z = piece->z + (size_t)sheet.points[sheet.starts[node] + p] * piece->z_width;
            if (p + LOOK_AHEAD < count)
                prefetch(piece->z +
                             (size_t)sheet.points[sheet.starts[node] + p + LOOK_AHEAD] * piece->z_width +
                             sheet.sources[0],
                         sheet.sources[sheet.width - 1] - sheet.sources[0]);
            for (int w = 0; w < sheet.width; w++)
                packed[p * stride + w] = z[sheet.sources[w]];
        }
        transposed_product(&(TransposedProduct){sheet.width, sheet.stride, count, packed, packed, work->pairs,
                                                stride, stride, stride, true});
        for (int v = 0; v < sheet.width; v++)
            for (int w = 0; w < sheet.width; w++)
                pairs[sheet.places[v] * axis->width + sheet.places[w]] += work->pairs[v * stride + w];
    }
}

// jacobian[j][stride] = J in the strip's columns, at points[j], or at the piece's own points in order.
SPECIALIZED void spread_points(int order_count, const SeparableLoss *loss, const Strip *strip,
                               Spreader spreader, const Piece *piece, const int *points, int count,
                               double *jacobian) {
    const int *nodes = piece->points->nodes + loss->factors[strip->factor].factor->axis;
    const double *z = piece->z;
    size_t axis_count = loss->network->axis_count, z_width = piece->z_width, stride = strip->stride,
           first = piece->share.first;
    Lines lines = strip->lines;
    for (int j = 0; j < count; j++) {
        size_t p = points ? (size_t)points[j] : first + j;
        if (j + LOOK_AHEAD < count)
            prefetch(z + (points ? (size_t)points[j + LOOK_AHEAD] : p + LOOK_AHEAD) * z_width +
                         spreader.slots[0],
                     spreader.slots[order_count - 1] - spreader.slots[0] + spreader.rank);
        spread_at_node(order_count, spreader, lines, nodes[p * axis_count], z + p * z_width, false,
                       jacobian + j * stride);
    }
}

VECTORIZED static void strip_jacobian(const SeparableLoss *loss, const Strip *strip, const Piece *piece,
                                      const int *points, int count, double *jacobian) {
    Spreader spreader = spreader_of(&loss->factors[strip->factor], piece->slots[strip->factor]);
    CALL_FOR_ORDERS(spread_points, spreader.order_count, loss, strip, spreader, piece, points, count,
                    jacobian);
}

// The same, copied from what has been kept.
VECTORIZED static void fetch_jacobian(const double *kept, int first_point, size_t stride, const int *points,
                                      int count, double *jacobian) {
    for (int j = 0; j < count; j++)
        for (size_t column = 0; column < stride; column += WIDEST_VECTOR)
            memcpy(jacobian + j * stride + column, kept + (first_point + points[j]) * stride + column,
                   sizeof(double[WIDEST_VECTOR]));
}

// sums[axis's value][node] += z_Aᵀ J_B over one piece's points at a node of an earlier axis than the strip's.
static void sum_across(const SeparableLoss *loss, const Strip *strip, int k, const Sheet *sheet, int node,
                       const Workspace *work, double *sums) {
    size_t stride = strip->stride;
    for (int first = sheet->starts[node], end = sheet->starts[node + 1]; first < end; first += ROW_BATCH) {
        int count = end - first < ROW_BATCH ? end - first : ROW_BATCH;
        if (strip_is_kept(loss, strip))
            fetch_jacobian(work->kept, loss->gram_plan->first_points[k], stride, sheet->points + first, count,
                           work->jacobian);
        else
            strip_jacobian(loss, strip, &loss->pieces[k], sheet->points + first, count, work->jacobian);
        for (int w = 0, run; w < sheet->width;
             w += run) { // a run of values that are neighbours on the axis too
            for (run = 1; w + run < sheet->width && sheet->places[w + run] == sheet->places[w] + run;)
                run++;
            transposed_product(
                &(TransposedProduct){run, strip->stride, count, sheet->z + (size_t)first * sheet->stride + w,
                                     work->jacobian, sums + sheet->places[w] * stride * NODE_BATCH,
                                     sheet->stride, stride, stride * NODE_BATCH, false});
        }
    }
}

// On the strip's own axis its basis is the same for all rows at a node, and is applied after their sum.
SPECIALIZED void spread_pairs(int order_count, Spreader spreader, const Strip *strip, const AxisSums *axis,
                              int place, Share nodes, double *sums) {
    size_t width = axis->width, stride = strip->stride;
    const double *pairs = axis->pairs + place * width;
    Lines lines = strip->lines;
    for (int i = 0, node = nodes.first; i < nodes.count; i++, node++)
        spread_at_node(order_count, spreader, lines, node, pairs + node * width * width, false,
                       sums + i * stride);
}

VECTORIZED static void sum_along(const SeparableLoss *loss, const Strip *strip, int place, Share nodes,
                                 double *sums) {
    const FactorState *state = &loss->factors[strip->factor];
    Spreader spreader = spreader_of(state, loss->gram_plan->places[strip->factor]);
    CALL_FOR_ORDERS(spread_pairs, spreader.order_count, spreader, strip,
                    &loss->gram_plan->axes[state->factor->axis], place, nodes, sums);
}

// Adds the part of G[A][B] that passes through A's r-th value: to its own line, and to its units' two.
VECTORIZED static void add_spread(const FactorState *left, int r, size_t kinds, const double *spread,
                                  size_t stride, double *block) {
    size_t count = left->factor->basis_count;
    for (size_t kind = 0; kind < kinds; kind++)
        for (size_t m = 0; m < count; m++) {
            double weight = kind ? left->linear.mix[r * count + m] : 1;
            Lanes *to = (Lanes *)(block + ((kind ? left->rank + kind - 1 : (size_t)r) * count + m) * stride);
            const Lanes *from = (const Lanes *)(spread + (kind * count + m) * stride);
            for (size_t j = 0; j < stride / LANES; j++)
                to[j] += weight * from[j];
        }
}

// Adds G[factor a][strip] over some nodes to the panel. Lines below the diagonal are left out.
static void add_factor(const SeparableLoss *loss, const Strip *strip, int a, Share nodes,
                       const Workspace *work) {
    const FactorState *left = &loss->factors[a];
    bool along = left->factor->axis == loss->factors[strip->factor].factor->axis;
    bool mixes_only = a == strip->factor && strip->lines.end <= left->rank;
    int count = left->factor->basis_count, kinds = mixes_only ? 1 : 3;
    size_t span = 3 * (size_t)count, stride = strip->stride;
    for (int r = 0; r < (mixes_only ? strip->lines.end : left->rank); r++) {
        bool started = false;
        for (size_t order = 0; order < ORDER_COUNT; order++) {
            if (!strip->meets[a][order])
                continue;
            int place = loss->gram_plan->places[a][order] + r;
            if (along)
                sum_along(loss, strip, place, nodes, work->sums);
            transposed_product(
                &(TransposedProduct){kinds * count, strip->stride, nodes.count,
                                     left->linear.basis + ((size_t)nodes.first * ORDER_COUNT + order) * span,
                                     work->sums + (along ? 0 : place * stride * NODE_BATCH), work->spread,
                                     ORDER_COUNT * span, stride, stride, !started});
            started = true;
        }
        if (started)
            add_spread(left, r, kinds, work->spread, stride, work->panel + left->offset * stride);
    }
}

static void add_axis(const SeparableLoss *loss, const Strip *strip, int d, const Workspace *work) {
    const AxisSums *axis = &loss->gram_plan->axes[d];
    int node_count = axis->end_node - axis->first_node, batches = (node_count + NODE_BATCH - 1) / NODE_BATCH;
    size_t stride = strip->stride;
    for (int batch = 0; batch < batches; batch++) {
        int first = batch * node_count / batches;
        Share nodes = {axis->first_node + first, (batch + 1) * node_count / batches - first};
        bool across = d < loss->factors[strip->factor].factor->axis;
        for (int place = 0; across && place < axis->width; place++)
            memset(work->sums + place * stride * NODE_BATCH, 0, nodes.count * stride * sizeof(double));
        for (int k = 0; across && k < loss->piece_count; k++)
            for (int i = 0;
                 axis->sheets[k].width && piece_reads(&loss->pieces[k], strip->factor) && i < nodes.count;
                 i++)
                sum_across(loss, strip, k, &axis->sheets[k], nodes.first + i, work, work->sums + i * stride);
        for (int a = 0; a <= strip->factor; a++)
            if (loss->factors[a].factor->axis == d)
                add_factor(loss, strip, a, nodes, work);
    }
}

static void add_points(const SeparableLoss *loss, const Strip *strip, const Workspace *work) {
    for (int k = 0; strip_is_kept(loss, strip) && k < loss->piece_count; k++) {
        const Piece *piece = &loss->pieces[k];
        if (piece->alone && piece_reads(piece, strip->factor))
            strip_jacobian(loss, strip, piece, nullptr, piece->share.count,
                           work->kept + (size_t)(loss->gram_plan->first_points[k] + piece->share.first) *
                                            strip->stride);
    }
    for (int d = 0; d <= loss->factors[strip->factor].factor->axis; d++)
        add_axis(loss, strip, d, work);
}

static void store_whole_row(const SeparableLoss *loss, const WholeRow *row, int slot, Gatherer *gatherer) {
    const GramPlan *plan = loss->gram_plan;
    gather_rows(loss, row->pieces, row->rows, gatherer);
    const double *jacobian = gatherer_spread(loss, gatherer);
    for (const Strip *strip = plan->strips; strip < plan->strips + plan->strip_count; strip++)
        if (term_reads(row->pieces, strip->factor))
            memcpy(strip->whole_jacobian + (size_t)slot * strip->stride, jacobian + strip->offset,
                   strip->width * sizeof(double));
}

// Integrals, joins and moments are few, and go the plain way, a term at a time: G += JᵀJ.
static void add_whole_rows(const SeparableLoss *loss, const Strip *strip, Share wave, const Workspace *work) {
    const GramPlan *plan = loss->gram_plan;
    for (int first = 0, count; first < wave.count; first += count) {
        const WholeRow *rows = plan->whole_rows + wave.first + first;
        for (count = 1;
             first + count < wave.count && count < 2 * ROW_BATCH && rows[count].pieces == rows->pieces;)
            count++;
        for (const Strip *left = plan->strips; left <= strip && term_reads(rows->pieces, strip->factor);
             left++)
            if (term_reads(rows->pieces, left->factor))
                transposed_product(&(TransposedProduct){left->width, strip->stride, count,
                                                        left->whole_jacobian + (size_t)first * left->stride,
                                                        strip->whole_jacobian + (size_t)first * strip->stride,
                                                        work->panel + (size_t)left->offset * strip->stride,
                                                        left->stride, strip->stride, strip->stride, false});
    }
}

// The first wave starts the strip's columns, and later ones add their whole rows.
static void run_strip(const SeparableLoss *loss, const Strip *strip, Share wave, const Workspace *work,
                      double *gram) {
    size_t height = strip->offset + strip->width, stride = strip->stride, count = loss->weight_count;
    memset(work->panel, 0, height * stride * sizeof(double));
    for (size_t i = 0; wave.first && i < height; i++)
        memcpy(work->panel + i * stride, gram + i * count + strip->offset, strip->width * sizeof(double));
    if (!wave.first)
        add_points(loss, strip, work);
    add_whole_rows(loss, strip, wave, work);
    for (size_t i = 0; i < height; i++)
        memcpy(gram + i * count + strip->offset, work->panel + i * stride, strip->width * sizeof(double));
}

void gram_compute(const SeparableLoss *loss, double *gram) {
    const GramPlan *plan = loss->gram_plan;
#pragma omp parallel num_threads(loss->threads)
    {
        const Workspace *work = &plan->workspaces[omp_get_thread_num()];
#pragma omp for schedule(static, 4) nowait
        for (int i = 0; i < plan->node_count; i++)
            sum_pairs(loss, &plan->axes[plan->nodes[i].piece], plan->nodes[i].index, work);
        Share wave = {0};
        do {
            wave.count = (int)fmin(plan->wave_size, plan->whole_count - wave.first);
#pragma omp for schedule(dynamic, 2)
            for (int j = 0; j < wave.count; j++)
                store_whole_row(loss, &plan->whole_rows[wave.first + j], j,
                                &loss->gatherers[omp_get_thread_num()]);
#pragma omp for schedule(dynamic)
            for (int s = plan->strip_count - 1; s >= 0; s--)
                run_strip(loss, &plan->strips[s], wave, work, gram);
            wave.first += wave.count;
        } while (wave.first < plan->whole_count);
    }
    ranks_sum(gram, (size_t)loss->weight_count * loss->weight_count);
}
