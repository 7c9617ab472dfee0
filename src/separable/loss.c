// Rows, and their derivatives by the factors' values.
#include <omp.h>
#include <string.h>

#include "separable/loss_parts.h"

// Below this many tiles, waking a second thread costs more than it saves.
enum { TILES_FOR_THREADS = 24 };

static FactorTables tables_create(Arena *arena, const FactorState *state, size_t node_count, bool linear) {
    size_t basis_count = state->factor->basis_count;
    return (FactorTables){NEW(arena, double, (linear ? node_count : 1) * ORDER_COUNT * 3 * basis_count),
                          NEW(arena, double, node_count * ORDER_COUNT * state->padded_rank),
                          NEW(arena, double, state->rank *basis_count)};
}

static void list_factors(Arena *arena, SeparableLoss *loss) {
    const Separable *network = loss->network;
    for (int d = 0; d < network->axis_count; d++)
        for (int f = 0; f < network->field_count; f++)
            for (int k = 0, rank = network->fields[f].rank; k < network->fields[f].factor_count; k++) {
                const Factor *factor = &network->fields[f].factors[k];
                if (factor->axis != d)
                    continue;
                FactorState state = {factor,
                                     f,
                                     rank,
                                     whole_vectors(rank),
                                     loss->weight_count,
                                     .weight_count = factor_weight_count(factor, rank)};
                state.trial = tables_create(arena, &state, loss->collocation->axes[d].count, false);
                state.scratch = NEW(arena, double, (size_t)(3 + ORDER_COUNT) * 3 * factor->basis_count);
                loss->weight_count += state.weight_count;
                PUSH(arena, loss->factors, loss->factor_count, state);
            }
}

static void list_channels(Arena *arena, const SeparableLoss *loss, Piece *piece) {
    const TermPart *part = piece->points->part;
    piece->channels = NEW(arena, Channel, part->channel_count);
    piece->slots = arena_alloc(arena, loss->factor_count, sizeof *piece->slots);
    memset(piece->slots, -1, loss->factor_count * sizeof *piece->slots);
    for (int c = 0; c < part->channel_count; c++) {
        const Expr *leaf = part->program->leaves[part->channels[c]];
        Channel *channel = &piece->channels[c];
        for (int k = 0; k < loss->factor_count; k++) {
            const FactorState *state = &loss->factors[k];
            if (state->field != leaf->index)
                continue;
            int axis = state->factor->axis, order = axis < MAX_COORDINATES ? leaf->orders.along[axis] : 0;
            channel->padded_rank = state->padded_rank;
            channel->factors[channel->factor_count] = k;
            channel->orders[channel->factor_count++] = order;
            piece->slots[k][order] = 0;
        }
    }
    for (int k = 0; k < loss->factor_count; k++) // a factor's orders lie together
        for (int order = 0; order < ORDER_COUNT; order++)
            if (piece->slots[k][order] == 0) {
                piece->slots[k][order] = piece->z_width;
                piece->z_width += loss->factors[k].padded_rank;
            }
}

// On a cut, a point moves a hair into its segment, so that a coefficient that jumps there takes that side's
// value.
static double input_at(const Axis *axis, const Node *node) {
    double at = node->at, hair = 1e-11;
    if (node->segment > 0)
        at = fmax(at, axis->cuts[node->segment] + hair);
    if (node->segment + 1 < axis->segment_count)
        at = fmin(at, axis->cuts[node->segment + 1] - hair);
    return axis_input(axis, at);
}

static void compute_given(Arena *arena, const SeparableLoss *loss, Piece *piece, const double *scalars) {
    const Program *given = piece->points->part->given;
    double *registers = program_registers(arena, given);
    piece->given = NEW(arena, double, (piece->point_count + TILE) * given->result_count);
    for (size_t first = 0; given->result_count && first < piece->point_count; first += TILE) {
        int count = tile_size(first, piece->point_count);
        for (int k = 0; k < given->leaf_count; k++)
            for (int p = 0, d = given->leaves[k]->index; p < count; p++)
                registers[k * TILE + p] =
                    given->leaves[k]->kind == EXPR_SCALAR
                        ? scalars[d]
                        : input_at(&loss->network->axes[d],
                                   &loss->collocation->axes[d].nodes[piece_node(loss, piece, first + p, d)]);
        program_run(given, registers, count);
        for (size_t k = 0; k < (size_t)given->result_count; k++)
            memcpy(piece->given + first * given->result_count + k * TILE,
                   registers + (size_t)given->results[k] * TILE, count * sizeof(double));
    }
}

SeparableLoss *separable_loss_create(Arena *arena, const Separable *network, const Collocation *collocation,
                                     const double *scalars) {
    SeparableLoss *loss = NEW(arena, SeparableLoss, 1);
    *loss = (SeparableLoss){.network = network, .collocation = collocation};
    list_factors(arena, loss);
    int register_count = 1;
    for (const TermPoints *term = collocation->terms; term < collocation->terms + collocation->term_count;
         term++)
        for (const PartPoints *points = term->parts; points < term->parts + term->term->part_count;
             points++) {
            Piece piece = {points, term, (size_t)term->row_count * points->group,
                           .alone = term->term->part_count == 1 && points->group == 1,
                           .share = ranks_share(term->row_count)};
            piece.values = NEW(arena, double, piece.point_count);
            list_channels(arena, loss, &piece);
            compute_given(arena, loss, &piece, scalars);
            for (size_t first = 0; first < piece.point_count; first += TILE)
                PUSH(arena, loss->tiles, loss->tile_count,
                     (PieceItem){loss->piece_count, (int)(first / TILE)});
            PUSH(arena, loss->pieces, loss->piece_count, piece);
            if (points->part->program->register_count > register_count)
                register_count = points->part->program->register_count;
        }
    loss->threads = loss->tile_count < TILES_FOR_THREADS ? 1 : omp_get_max_threads();
    loss->registers = NEW(arena, double *, loss->threads);
    for (int thread = 0; thread < loss->threads; thread++)
        loss->registers[thread] = NEW(arena, double, (size_t)register_count *TILE);
    return loss;
}

double *separable_loss_weights(Arena *arena, const SeparableLoss *loss) {
    double *weights = NEW(arena, double, loss->weight_count);
    for (const FactorState *state = loss->factors; state < loss->factors + loss->factor_count; state++)
        factor_get_weights(state->factor, state->rank, weights + state->offset);
    return weights;
}

double *separable_loss_firmness(Arena *arena, const SeparableLoss *loss, double of_units) {
    double *firmness = NEW(arena, double, loss->weight_count);
    for (const FactorState *state = loss->factors; state < loss->factors + loss->factor_count; state++)
        for (int i = 0; i < state->weight_count; i++)
            firmness[state->offset + i] = i < state->rank * state->factor->basis_count ? 1 : of_units;
    return firmness;
}

void separable_loss_store(const SeparableLoss *loss, const double *weights, Separable *network) {
    for (const FactorState *state = loss->factors; state < loss->factors + loss->factor_count; state++) {
        ptrdiff_t k = state->factor - loss->network->fields[state->field].factors;
        factor_set_weights(&network->fields[state->field].factors[k], state->rank, weights + state->offset);
    }
}

VECTORIZED static void tabulate(const SeparableLoss *loss, const FactorState *state,
                                const FactorTables *tables, const double *weights) {
    const Factor *factor = state->factor;
    const Axis *axis = &loss->network->axes[factor->axis];
    const AxisNodes *nodes = &loss->collocation->axes[factor->axis];
    size_t count = factor->basis_count;
    double *changes = state->scratch + (size_t)(2 + ORDER_COUNT) * 3 * count;
    factor_changes(factor, state->rank, weights, changes);
    memcpy(tables->mix, weights, state->rank * count * sizeof(double));
    factor_ends(factor, axis, changes, state->scratch, state->scratch + 6 * count);
    for (size_t i = 0; i < (size_t)nodes->count; i++) {
        double *table = tables->basis + (tables == &state->linear ? i : 0) * ORDER_COUNT * 3 * count;
        factor_basis(factor, axis, changes, state->scratch, nodes->nodes[i].at, nodes->nodes[i].segment,
                     table);
        for (size_t order = 0; order < ORDER_COUNT; order++)
            for (int r = 0; r < state->rank; r++) {
                const Lanes *basis = (const Lanes *)(table + order * 3 * count);
                const Lanes *mix = (const Lanes *)(weights + r * count);
                Lanes sum = {0};
                for (size_t m = 0; m < count / LANES; m++)
                    sum += mix[m] * basis[m];
                tables->values[(i * ORDER_COUNT + order) * state->padded_rank + r] =
                    (sum[0] + sum[1]) + (sum[2] + sum[3]);
            }
    }
}

// A channel's factors as lookups: the values for a point are at starts[k] + its node on axes[k] times
// `stride`.
typedef struct {
    const double *starts[MAX_AXES];
    int axes[MAX_AXES];
    size_t stride;
} Lookup;

static inline Lookup lookup_of(const SeparableLoss *loss, const Channel *channel, int factor_count,
                               bool linear) {
    Lookup lookup;
    lookup.stride = (size_t)ORDER_COUNT * channel->padded_rank;
    for (int k = 0; k < factor_count; k++) {
        const FactorState *state = &loss->factors[channel->factors[k]];
        lookup.starts[k] = (linear ? state->linear : state->trial).values +
                           (size_t)channel->orders[k] * channel->padded_rank;
        lookup.axes[k] = state->factor->axis;
    }
    return lookup;
}

#define FACTOR_LANES(lookup, k, nodes, r)                                                                    \
    (*(const Lanes *)((lookup).starts[k] + (nodes)[(lookup).axes[k]] * (lookup).stride + (r)))

// values[p] = Σ_r Π_k F_k[r]
SPECIALIZED void sum_products(int factor_count, const SeparableLoss *loss, const Channel *channel,
                              bool linear, const int *nodes, int count, double *values) {
    Lookup lookup = lookup_of(loss, channel, factor_count, linear);
    int rank = channel->padded_rank, axis_count = loss->network->axis_count;
    for (int p = 0; p < count; p++, nodes += axis_count) {
        Lanes sum = {0};
        for (int r = 0; r < rank; r += LANES) {
            Lanes product = {1, 1, 1, 1};
            for (int k = 0; k < factor_count; k++)
                product *= FACTOR_LANES(lookup, k, nodes, r);
            sum += product;
        }
        values[p] = (sum[0] + sum[1]) + (sum[2] + sum[3]);
    }
}

VECTORIZED static void channel_values(const SeparableLoss *loss, const Channel *channel, bool linear,
                                      const int *nodes, int count, double *values) {
    CALL_SPECIALIZED(sum_products, channel->factor_count, loss, channel, linear, nodes, count, values);
}

// z[k's slot][r] += partial * Π_{j != k} F_j[r], by products from the left and from the right.
SPECIALIZED void add_cofactors(int factor_count, const SeparableLoss *loss, const Piece *piece,
                               const Channel *channel, size_t first, int count, const double *partials) {
    Lookup lookup = lookup_of(loss, channel, factor_count, true);
    int rank = channel->padded_rank, axis_count = loss->network->axis_count, z_width = piece->z_width,
        slots[MAX_AXES];
    for (int k = 0; k < factor_count; k++)
        slots[k] = piece->slots[channel->factors[k]][channel->orders[k]];
    const int *nodes = piece->points->nodes + first * axis_count;
    const double *weights = piece->points->weights + first;
    double *z = piece->z + first * z_width;
    for (int p = 0; p < count; p++, nodes += axis_count, z += z_width) {
        double partial = partials[p] * weights[p];
        for (int r = 0; r < rank; r += LANES) {
            Lanes left[MAX_AXES], values[MAX_AXES], running = {1, 1, 1, 1};
            for (int k = 0; k < factor_count; k++) {
                left[k] = running;
                values[k] = FACTOR_LANES(lookup, k, nodes, r);
                running *= values[k];
            }
            running = (Lanes){1, 1, 1, 1} * partial;
            for (int k = factor_count - 1; k >= 0; k--) {
                *(Lanes *)(z + slots[k] + r) += left[k] * running;
                running *= values[k];
            }
        }
    }
}

VECTORIZED static void channel_pull_back(const SeparableLoss *loss, const Piece *piece,
                                         const Channel *channel, size_t first, int count,
                                         const double *partials) {
    CALL_SPECIALIZED(add_cofactors, channel->factor_count, loss, piece, channel, first, count, partials);
}

static void run_tile(const SeparableLoss *loss, PieceItem tile, bool linear, double *registers) {
    const Piece *piece = &loss->pieces[tile.piece];
    const TermPart *part = piece->points->part;
    const Program *program = part->program;
    size_t first = (size_t)tile.index * TILE;
    int count = tile_size(first, piece->point_count);
    const double *given = piece->given + first * part->given->result_count;
    for (size_t leaf = 0; leaf < (size_t)program->leaf_count; leaf++)
        if (program->leaves[leaf]->kind != EXPR_FIELD) {
            memcpy(registers + leaf * TILE, given, TILE * sizeof(double));
            given += TILE;
        }
    for (int c = 0; c < part->channel_count; c++)
        channel_values(loss, &piece->channels[c], linear,
                       piece->points->nodes + first * loss->network->axis_count, count,
                       registers + (size_t)part->channels[c] * TILE);
    program_run(program, registers, count);
    for (int p = 0; p < count; p++)
        piece->values[first + p] =
            piece->points->weights[first + p] * registers[program->results[0] * TILE + p];
    if (!linear)
        return;
    memset(piece->z + first * piece->z_width, 0, (size_t)count * piece->z_width * sizeof(double));
    for (int c = 0; c < part->channel_count; c++)
        channel_pull_back(loss, piece, &piece->channels[c], first, count,
                          registers + (size_t)program->results[1 + c] * TILE);
}

// The thread that takes the same part of each term in Jᵀr, so that z stays in its cache. Odd tiles go round.
static int tile_owner(const SeparableLoss *loss, PieceItem tile) {
    size_t threads = omp_get_num_threads(), count = (loss->pieces[tile.piece].point_count + TILE - 1) / TILE;
    return (int)((tile.index * threads + tile.piece % threads) / count);
}

static void sum_parts(const Piece *pieces, Share share, bool less_targets, double *rows) {
    const Term *term = pieces->term->term;
    for (size_t row = share.first; row < (size_t)share.first + share.count; row++) {
        double sum = less_targets && term->targets ? -pieces->points->weights[row] * term->targets[row] : 0;
        for (const Piece *piece = pieces; piece < pieces + term->part_count; piece++)
            for (size_t group = piece->points->group, p = row * group; p < (row + 1) * group; p++)
                sum += piece->values[p];
        rows[row] = sum;
    }
}

static void tabulate_in_team(const SeparableLoss *loss, const double *weights, bool linear) {
#pragma omp for schedule(static, 1)
    for (int k = 0; k < loss->factor_count; k++) {
        const FactorState *state = &loss->factors[k];
        tabulate(loss, state, linear ? &state->linear : &state->trial, weights + state->offset);
    }
}

void loss_tabulate(const SeparableLoss *loss, const double *weights, bool linear) {
#pragma omp parallel num_threads(loss->threads < loss->factor_count ? loss->threads : loss->factor_count)
    tabulate_in_team(loss, weights, linear);
}

typedef enum { ALL_ROWS, SHARED_ROWS, ROWS_AND_Z } Pass;

static void compute_rows(const SeparableLoss *loss, const double *weights, Pass pass, double *rows) {
    bool linear = pass == ROWS_AND_Z;
    int ranks = pass == SHARED_ROWS ? ranks_count() : 1, own = ranks > 1 ? ranks_own() : 0;
    for (int k = 0; ranks > 1 && k < loss->piece_count; k++)
        memset(loss->pieces[k].values, 0, loss->pieces[k].point_count * sizeof(double));
#pragma omp parallel num_threads(loss->threads)
    {
        tabulate_in_team(loss, weights, linear);
        for (int tile = own; tile < loss->tile_count; tile += ranks)
            if (tile_owner(loss, loss->tiles[tile]) == omp_get_thread_num())
                run_tile(loss, loss->tiles[tile], linear, loss->registers[omp_get_thread_num()]);
#pragma omp barrier
        for (const Piece *pieces = loss->pieces; pieces < loss->pieces + loss->piece_count;
             pieces += pieces->term->term->part_count)
            sum_parts(
                pieces,
                share_part((Share){0, pieces->term->row_count}, omp_get_thread_num(), omp_get_num_threads()),
                !own, rows + pieces->term->first_row);
    }
    if (ranks > 1)
        ranks_sum(rows, loss->collocation->row_count - loss->collocation->moment_count);
    moments_apply(loss->collocation, rows);
}

void separable_loss_rows(SeparableLoss *loss, const double *weights, double *rows) {
    compute_rows(loss, weights, ALL_ROWS, rows);
}

static void residuals(void *self, const double *weights, double *rows) {
    compute_rows(self, weights, SHARED_ROWS, rows);
}

static void linearize(void *self, const double *weights, double *rows, double *gram) {
    compute_rows(self, weights, ROWS_AND_Z, rows);
    gram_compute(self, gram);
}

void loss_take_linear_tables(Arena *arena, SeparableLoss *loss) {
    for (FactorState *state = loss->factors; state < loss->factors + loss->factor_count; state++)
        state->linear = tables_create(arena, state, loss->collocation->axes[state->factor->axis].count, true);
}

static void take_z(Arena *arena, SeparableLoss *loss) {
    for (Piece *piece = loss->pieces; piece < loss->pieces + loss->piece_count; piece++)
        piece->z = NEW(arena, double, piece->point_count * piece->z_width);
}

void separable_loss_recall(Arena *arena, SeparableLoss *loss) {
    if (loss->gram_plan)
        return;
    take_z(arena, loss);
#pragma omp parallel for num_threads(loss->threads)
    for (int tile = 0; tile < loss->tile_count; tile++)
        run_tile(loss, loss->tiles[tile], true, loss->registers[omp_get_thread_num()]);
}

LeastSquares separable_loss_least_squares(Arena *arena, SeparableLoss *loss) {
    loss_take_linear_tables(arena, loss);
    take_z(arena, loss);
    loss->folded = NEW(arena, double, loss->collocation->row_count);
    loss->gatherers = NEW(arena, Gatherer, loss->threads);
    for (int thread = 0; thread < loss->threads; thread++)
        loss->gatherers[thread] = gatherer_create(arena, loss);
    loss->gram_plan = gram_plan_create(arena, loss);
    return (LeastSquares){loss,      loss->weight_count, loss->collocation->row_count,
                          residuals, linearize,          loss_pull_back,
                          nullptr};
}
