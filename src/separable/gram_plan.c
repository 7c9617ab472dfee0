#include "separable/gram_plan.h"

#include <string.h>

#include "kernel/vector.h"

// Wider strips need fewer passes over z, and narrower ones stay in cache.
enum { STRIP_WIDTH = 96, KEPT_ENTRIES = 1 << 20, WAVE_ENTRIES = 1 << 21 };

static size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

bool term_reads(const Piece *pieces, int factor) {
    for (const Piece *piece = pieces; piece < pieces + pieces->term->term->part_count; piece++)
        if (piece_reads(piece, factor))
            return true;
    return false;
}

// Whether a piece that stands alone reads that order of one factor, and any of another.
static bool read_together(const SeparableLoss *loss, int factor, int order, int other) {
    for (const Piece *piece = loss->pieces; piece < loss->pieces + loss->piece_count; piece++)
        if (piece->alone && piece->slots[factor][order] >= 0 && piece_reads(piece, other))
            return true;
    return false;
}

static void place_values(const SeparableLoss *loss, GramPlan *plan) {
    for (int k = 0; k < loss->factor_count; k++)
        for (int order = 0; order < ORDER_COUNT; order++) {
            AxisSums *axis = &plan->axes[loss->factors[k].factor->axis];
            bool read = read_together(loss, k, order, k);
            plan->places[k][order] = read ? axis->width : -1;
            axis->width += read ? loss->factors[k].rank : 0;
        }
}

static Sheet plan_sheet(Arena *arena, const SeparableLoss *loss, const GramPlan *plan, const Piece *piece,
                        int d) {
    Sheet sheet = {.sources = NEW(arena, int, plan->axes[d].width),
                   .places = NEW(arena, int, plan->axes[d].width)};
    for (int k = 0; piece->alone && k < loss->factor_count; k++)
        for (int order = 0; loss->factors[k].factor->axis == d && order < ORDER_COUNT; order++)
            for (int r = 0; piece->slots[k][order] >= 0 && r < loss->factors[k].rank; r++) {
                sheet.sources[sheet.width] = piece->slots[k][order] + r;
                sheet.places[sheet.width++] = plan->places[k][order] + r;
            }
    if (!sheet.width)
        return sheet;
    int node_count = loss->collocation->axes[d].count, first = piece->share.first,
        end = first + piece->share.count;
    sheet.stride = whole_widest_vectors(sheet.width);
    sheet.z = NEW(arena, double, (size_t)piece->share.count *sheet.stride);
    sheet.starts = NEW(arena, int, node_count + 2);
    sheet.points = NEW(arena, int, piece->share.count);
    for (int p = first; p < end; p++)
        sheet.starts[piece_node(loss, piece, p, d) + 2]++;
    for (int i = 2; i < node_count + 2; i++)
        sheet.starts[i] += sheet.starts[i - 1];
    for (int p = first; p < end; p++)
        sheet.points[sheet.starts[piece_node(loss, piece, p, d) + 1]++] = p;
    return sheet;
}

static void plan_axis(Arena *arena, const SeparableLoss *loss, GramPlan *plan, int d) {
    AxisSums *axis = &plan->axes[d];
    int node_count = loss->collocation->axes[d].count;
    axis->sheets = NEW(arena, Sheet, loss->piece_count);
    for (int k = 0; k < loss->piece_count; k++)
        axis->sheets[k] = plan_sheet(arena, loss, plan, &loss->pieces[k], d);
    axis->pairs = NEW(arena, double, (size_t)node_count * axis->width * axis->width);
    for (int node = 0; node < node_count; node++) {
        bool used = false;
        for (const Sheet *sheet = axis->sheets; sheet < axis->sheets + loss->piece_count; sheet++)
            used |= sheet->width && sheet->starts[node + 1] > sheet->starts[node];
        if (!used)
            continue;
        axis->first_node = axis->end_node ? axis->first_node : node;
        axis->end_node = node + 1;
        PUSH(arena, plan->nodes, plan->node_count, (PieceItem){d, node});
    }
}

static void plan_strips(Arena *arena, const SeparableLoss *loss, GramPlan *plan, int k, size_t point_count) {
    const FactorState *state = &loss->factors[k];
    Strip strip = {k, .meets = arena_alloc(arena, k + 1, sizeof *strip.meets)};
    for (int a = 0; a <= k; a++)
        for (int order = 0; order < ORDER_COUNT; order++)
            strip.meets[a][order] = read_together(loss, a, order, k);
    int line_count = state->rank + 2, line = state->factor->basis_count, width = STRIP_WIDTH;
    if (strip_is_kept(loss, &strip) && point_count * width > KEPT_ENTRIES)
        width = (int)(KEPT_ENTRIES / point_count);
    int most_lines = (int)larger(1, (width + line / 2) / line),
        count = (line_count + most_lines - 1) / most_lines;
    for (int s = 0; s < count; s++) {
        strip.lines = (Lines){s * line_count / count, (s + 1) * line_count / count};
        strip.offset = state->offset + strip.lines.first * line;
        strip.width = (strip.lines.end - strip.lines.first) * line;
        strip.stride = whole_widest_vectors(strip.width);
        strip.whole_jacobian = NEW(arena, double, (size_t)plan->wave_size *strip.stride);
        PUSH(arena, plan->strips, plan->strip_count, strip);
    }
}

static void list_whole_rows(Arena *arena, const SeparableLoss *loss, GramPlan *plan) {
    static const double one = 1;
    const Collocation *collocation = loss->collocation;
    WholeRow *rows = nullptr;
    int count = 0;
    for (const Piece *pieces = loss->pieces; pieces < loss->pieces + loss->piece_count;
         pieces += pieces->term->term->part_count) {
        for (int row = 0; !pieces->alone && row < pieces->term->row_count; row++)
            PUSH(arena, rows, count, (WholeRow){pieces, {COPY(arena, int, &row, 1), &one, {0, 1}}});
        for (const Moment *moment = collocation->moments;
             moment < collocation->moments + collocation->moment_count; moment++)
            if (&collocation->terms[moment->term] == pieces->term)
                PUSH(arena, rows, count,
                     (WholeRow){pieces, {moment->rows, moment->weights, {0, moment->count}}});
    }
    Share share = ranks_share(count);
    plan->whole_rows = count ? rows + share.first : nullptr;
    plan->whole_count = share.count;
    plan->wave_size = (int)fmin(share.count, (double)WAVE_ENTRIES / (1 + loss->weight_count));
}

static Workspace workspace_create(Arena *arena, const SeparableLoss *loss, const GramPlan *plan,
                                  size_t point_count) {
    size_t stride = 0, kept_stride = 0, width = 0, basis_count = 0;
    for (const Strip *strip = plan->strips; strip < plan->strips + plan->strip_count; strip++) {
        const Factor *factor = loss->factors[strip->factor].factor;
        stride = larger(stride, strip->stride);
        kept_stride = larger(kept_stride, strip_is_kept(loss, strip) ? strip->stride : 0);
        width = larger(width, whole_widest_vectors(plan->axes[factor->axis].width));
        basis_count = larger(basis_count, factor->basis_count);
    }
    return (Workspace){
        NEW(arena, double, point_count *kept_stride),    NEW(arena, double, ROW_BATCH *stride),
        NEW(arena, double, width * NODE_BATCH * stride), NEW(arena, double, 3 * basis_count * stride),
        NEW(arena, double, loss->weight_count *stride),  NEW(arena, double, width *width)};
}

GramPlan *gram_plan_create(Arena *arena, const SeparableLoss *loss) {
    GramPlan *plan = NEW(arena, GramPlan, 1);
    plan->places = arena_alloc(arena, loss->factor_count, sizeof *plan->places);
    plan->axes = NEW(arena, AxisSums, loss->network->axis_count);
    place_values(loss, plan);
    for (int d = 0; d < loss->network->axis_count; d++)
        plan_axis(arena, loss, plan, d);
    size_t point_count = 0;
    plan->first_points = NEW(arena, int, loss->piece_count);
    for (int k = 0; k < loss->piece_count; k++) {
        plan->first_points[k] = (int)point_count - loss->pieces[k].share.first;
        point_count += loss->pieces[k].alone ? loss->pieces[k].share.count : 0;
    }
    list_whole_rows(arena, loss, plan);
    for (int k = 0; k < loss->factor_count; k++)
        plan_strips(arena, loss, plan, k, point_count);
    plan->workspaces = NEW(arena, Workspace, loss->threads);
    for (int thread = 0; thread < loss->threads; thread++)
        plan->workspaces[thread] = workspace_create(arena, loss, plan, point_count);
    return plan;
}
