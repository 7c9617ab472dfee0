// Jᵀr: z is summed at each node first, and spread over the weights once.
#include <limits.h>
#include <omp.h>
#include <string.h>

#include "separable/spread.h"

enum { ROWS_IN_CACHE = 128 };

// Σ weight × z of one factor, at these nodes and orders.
struct Gathering {
    int lowest, highest, slots[ORDER_COUNT];
    double *sums; // [node][order][padded_rank], zero between uses
};

static void empty(Gathering *gathering) {
    *gathering = (Gathering){INT_MAX, -1, {-1, -1, -1}, gathering->sums};
}

Gatherer gatherer_create(Arena *arena, const SeparableLoss *loss) {
    Gatherer gatherer = {NEW(arena, Gathering, loss->factor_count), NEW(arena, double, loss->weight_count)};
    for (int k = 0; k < loss->factor_count; k++) {
        size_t node_count = loss->collocation->axes[loss->factors[k].factor->axis].count;
        gatherer.factors[k].sums =
            NEW(arena, double, node_count * ORDER_COUNT * loss->factors[k].padded_rank);
        empty(&gatherer.factors[k]);
    }
    return gatherer;
}

SPECIALIZED void gather_piece(int vectors, const SeparableLoss *loss, const Piece *piece, int k,
                              WeightedRows of, Gathering *gathering) {
    const int *nodes = piece->points->nodes + loss->factors[k].factor->axis;
    const double *all_z = piece->z;
    Lanes *gathered = (Lanes *)gathering->sums;
    size_t axis_count = loss->network->axis_count, z_width = piece->z_width, group = piece->points->group;
    int lowest = gathering->lowest, highest = gathering->highest, slots[ORDER_COUNT];
    for (int order = 0; order < ORDER_COUNT; order++) {
        slots[order] = piece->slots[k][order];
        if (slots[order] >= 0)
            gathering->slots[order] = order * vectors * LANES;
    }
    for (int j = of.share.first; j < of.share.first + of.share.count; j++) {
        double weight = of.weights[j];
        for (size_t p = (of.rows ? of.rows[j] : j) * group, end = p + group; p < end; p++) {
            int node = nodes[p * axis_count];
            Lanes *sums = gathered + (size_t)node * ORDER_COUNT * vectors;
            for (int order = 0; order < ORDER_COUNT; order++)
                for (int v = 0; slots[order] >= 0 && v < vectors; v++)
                    sums[order * vectors + v] +=
                        weight * ((const Lanes *)(all_z + p * z_width + slots[order]))[v];
            lowest = node < lowest ? node : lowest;
            highest = node > highest ? node : highest;
        }
    }
    gathering->lowest = lowest;
    gathering->highest = highest;
}

VECTORIZED void gather_rows(const SeparableLoss *loss, const Piece *pieces, WeightedRows of,
                            Gatherer *gatherer) {
    int end = of.share.first + of.share.count;
    for (; of.share.first < end; of.share.first += ROWS_IN_CACHE) {
        of.share.count = end - of.share.first < ROWS_IN_CACHE ? end - of.share.first : ROWS_IN_CACHE;
        for (const Piece *piece = pieces; piece < pieces + pieces->term->term->part_count; piece++)
            for (int k = 0; k < loss->factor_count; k++)
                if (piece_reads(piece, k))
                    CALL_SPECIALIZED(gather_piece, loss->factors[k].padded_rank / LANES, loss, piece, k, of,
                                     &gatherer->factors[k]);
    }
}

SPECIALIZED void spread_nodes(int order_count, Spreader spreader, Gathering gathering, size_t node_size,
                              double *product) {
    for (int node = gathering.lowest; node <= gathering.highest; node++)
        spread_at_node(order_count, spreader, (Lines){0, spreader.rank + 2}, node,
                       gathering.sums + node * node_size, true, product);
}

VECTORIZED const double *gatherer_spread(const SeparableLoss *loss, Gatherer *gatherer) {
    memset(gatherer->product, 0, loss->weight_count * sizeof(double));
    for (int k = 0; k < loss->factor_count; k++) {
        Gathering *gathering = &gatherer->factors[k];
        if (gathering->highest < 0)
            continue;
        size_t node_size = (size_t)ORDER_COUNT * loss->factors[k].padded_rank;
        Spreader spreader = spreader_of(&loss->factors[k], gathering->slots);
        CALL_FOR_ORDERS(spread_nodes, spreader.order_count, spreader, *gathering, node_size,
                        gatherer->product + loss->factors[k].offset);
        memset(gathering->sums + gathering->lowest * node_size, 0,
               (gathering->highest - gathering->lowest + 1) * node_size * sizeof(double));
        empty(gathering);
    }
    return gatherer->product;
}

// Each thread takes the same part of every term.
void loss_pull_back(void *self, const double *rows, double *product) {
    const SeparableLoss *loss = self;
    moments_fold(loss->collocation, rows, loss->folded);
#pragma omp parallel for schedule(static) num_threads(loss->threads)
    for (int thread = 0; thread < loss->threads; thread++) {
        for (const Piece *pieces = loss->pieces; pieces < loss->pieces + loss->piece_count;
             pieces += pieces->term->term->part_count)
            gather_rows(loss, pieces,
                        (WeightedRows){nullptr, loss->folded + pieces->term->first_row,
                                       share_part(pieces->share, thread, loss->threads)},
                        &loss->gatherers[thread]);
        gatherer_spread(loss, &loss->gatherers[thread]);
    }
    memset(product, 0, loss->weight_count * sizeof(double));
    for (int thread = 0; thread < loss->threads; thread++)
        for (int i = 0; i < loss->weight_count; i++)
            product[i] += loss->gatherers[thread].product[i];
    ranks_sum(product, loss->weight_count);
}
