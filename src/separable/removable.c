// Which factor is to blame for a residual. Along one axis, the part of the residual that lies in the span of
// the other factors' products needs only a finer factor; what no axis can remove needs a higher rank.
#include <lapacke.h>
#include <string.h>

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

// One regression at each node of a factor.
typedef struct {
    int node_count, rank;
    double *moments; // [node][rank + 1][rank + 1]
    int *counts;
} Regressions;

static void add_rows(Arena *arena, const SeparableLoss *loss, const Piece *piece, int k, const double *rows,
                     const Regressions *regressions) {
    int order = ORDER_COUNT - 1;
    size_t rank = regressions->rank, size = rank + 1;
    while (piece->slots[k][order] < 0)
        order--;
    double *entry = NEW(arena, double, size);
    for (size_t p = 0; p < piece->point_count; p++) {
        int node = piece_node(loss, piece, p, loss->factors[k].factor->axis);
        memcpy(entry, piece->z + p * piece->z_width + piece->slots[k][order], rank * sizeof(double));
        entry[rank] = rows[piece->term->first_row + p];
        double *moments = regressions->moments + node * size * size;
        for (size_t i = 0; i < size; i++)
            for (size_t j = i; j < size; j++)
                moments[i * size + j] += entry[i] * entry[j];
        regressions->counts[node]++;
    }
}

// Adds what they explain, and empties them.
static void conclude(const Regressions *regressions, double *removable) {
    size_t size = (size_t)(regressions->rank + 1) * (regressions->rank + 1);
    for (int node = 0; node < regressions->node_count; node++) {
        removable[node] +=
            explained(regressions->moments + node * size, regressions->rank, regressions->counts[node]);
        memset(regressions->moments + node * size, 0, size * sizeof(double));
        regressions->counts[node] = 0;
    }
}

// Where no derivative is taken along the axis, as for a parameter, all rows at a node hang on the same
// values, and make one regression. Otherwise each term has its own, on its highest derivative.
double *separable_loss_removable(Arena *arena, const SeparableLoss *loss, const double *rows, int field,
                                 int factor) {
    int k = 0;
    while (loss->factors[k].factor != &loss->network->fields[field].factors[factor])
        k++;
    const Piece *end = loss->pieces + loss->piece_count;
    bool derived = false;
    for (const Piece *piece = loss->pieces; piece < end; piece++)
        derived |= piece->slots[k][1] >= 0 || piece->slots[k][2] >= 0;
    bool jointly = !derived && loss->network->fields[field].factor_count > 1;

    int node_count = loss->collocation->axes[loss->factors[k].factor->axis].count,
        rank = loss->factors[k].rank;
    double *removable = NEW(arena, double, node_count);
    Arena *scratch = arena_create(arena);
    Regressions regressions = {node_count, rank,
                               NEW(scratch, double, (size_t)node_count *(rank + 1) * (rank + 1)),
                               NEW(scratch, int, node_count)};
    const TermPoints *counted = nullptr;
    for (const Piece *piece = loss->pieces; piece < end; piece++) {
        if (piece->term == counted || piece->points->group > 1 || !piece_reads(piece, k) ||
            !(jointly || piece->term->term->owner == field))
            continue;
        add_rows(scratch, loss, piece, k, rows, &regressions);
        counted = piece->term;
        if (!jointly)
            conclude(&regressions, removable);
    }
    conclude(&regressions, removable);
    arena_free(scratch);
    return removable;
}
