// Which factor is to blame for a residual. Along one axis, the part of the residual that lies in the span of
// the other factors' products needs only a finer factor; what no axis can remove needs a higher rank.
#include <cblas.h>
#include <lapacke.h>

#include "separable/loss_parts.h"

// The squares that a regression of the rows at one node on their z explains, beyond what chance would.
// `moments` is the upper triangle of [z, row]ᵀ[z, row].
static double explained(double *moments, int rank, int count) {
    int size = rank + 1;
    double total = moments[rank * size + rank], trace = 0;
    if (count <= 2 * rank)
        return 0.3 * total;
    for (int r = 0; r < rank; r++)
        trace += moments[r * size + r];
    for (int r = 0; r < rank; r++)
        moments[r * size + r] += 1e-9 * moments[r * size + r] + 1e-20 * trace;
    moments[rank * size + rank] *= 1 + 1e-9;
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', size, moments, size) != 0)
        return 0;
    double left_over = moments[rank * size + rank] * moments[rank * size + rank];
    return fmax(0, total - left_over * count / (count - rank));
}

static void add_piece(Arena *arena, const SeparableLoss *loss, const Piece *piece, int k, const double *rows,
                      double *removable) {
    int axis = loss->factors[k].factor->axis, node_count = loss->collocation->axes[axis].count;
    int rank = loss->factors[k].rank, order = ORDER_COUNT - 1;
    size_t size = rank + 1;
    while (piece->slots[k][order] < 0)
        order--;
    double *moments = NEW(arena, double, node_count *size *size), *entry = NEW(arena, double, size);
    int *counts = NEW(arena, int, node_count);
    for (size_t p = 0; p < piece->point_count; p++) {
        int node = piece_node(loss, piece, p, axis);
        for (int r = 0; r < rank; r++)
            entry[r] = piece->z[p * piece->z_width + piece->slots[k][order] + r];
        entry[rank] = rows[piece->term->first_row + p];
        double *moment = moments + node * size * size;
        for (size_t i = 0; i < size; i++)
            for (size_t j = i; j < size; j++)
                moment[i * size + j] += entry[i] * entry[j];
        counts[node]++;
    }
    for (int node = 0; node < node_count; node++)
        removable[node] += explained(moments + node * size * size, rank, counts[node]);
}

double *separable_loss_removable(Arena *arena, const SeparableLoss *loss, const double *rows, int field,
                                 int factor) {
    int k = 0;
    while (loss->factors[k].factor != &loss->network->fields[field].factors[factor])
        k++;
    double *removable = NEW(arena, double, loss->collocation->axes[loss->factors[k].factor->axis].count);
    Arena *scratch = arena_create(arena);
    const TermPoints *counted = NULL;
    for (const Piece *piece = loss->pieces; piece < loss->pieces + loss->piece_count; piece++) {
        const Term *term = piece->term->term;
        if (term->owner == field && piece->term != counted && piece->points->group == 1 &&
            piece_reads(piece, k)) {
            add_piece(scratch, loss, piece, k, rows, removable);
            counted = piece->term;
        }
    }
    arena_free(scratch);
    return removable;
}
