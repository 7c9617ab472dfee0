// JᵀJ of a separable network. For the factors A of one axis and one factor B,
//     G[A][B] = Σ_node (dF_A/dweights at the node)ᵀ  Σ_{rows at the node} z_Aᵀ J_B,
// which takes about basis_count times less work than multiplying whole rows of J.
#include <cblas.h>
#include <omp.h>
#include <string.h>

#include "base/blas_threads.h"
#include "separable/loss_parts.h"
#include "separable/small_product.h"

enum { ROW_BATCH = 96, NODE_BATCH = 48, WHOLE_BATCH = 256 };

// One vector of a point's z, or zeros if `from` is -1, on its way into a gathered z.
typedef struct {
    int from, to;
} Move;

typedef struct {
    int axis, right;           // B
    int (*slots)[ORDER_COUNT]; // [factor]: where that order of an A starts in a gathered z, or -1
    Share nodes;               // whose points this rank sums
    int width;                 // of a gathered z
    int move_count;
    Move **moves; // [piece][move_count], or NULL where the piece has no part in the task
} Task;

typedef struct {
    double *left;   // [ROW_BATCH][width]: gathered z
    double *right;  // [ROW_BATCH][B's weights]
    double *pairs;  // [width][B's z]
    double *sums;   // [NODE_BATCH][width][B's weights]
    double *spread; // [3][A's basis_count][B's weights]
} Workspace;

// A row of several points: a weighted sum of one term's rows.
typedef struct {
    const Piece *pieces;
    int count;
    const int *rows;
    const double *weights;
} WholeRow;

struct GramPlan {
    ByNode *by_node; // [axis]
    int task_count;
    Task *tasks;
    Workspace *workspaces; // [thread]
    int whole_count;
    WholeRow *whole_rows;
    Share whole_share;
    double *whole_jacobian; // [WHOLE_BATCH][weights]
};

// z and basis hold one pointer for each order that is there.
SPECIALIZED void spread_orders(int count, const FactorState *state, const double *const *z,
                               const Lanes *const *basis, bool add, Lanes *out) {
    size_t vectors = state->factor->basis_count / LANES, rank = state->rank;
    const Lanes *mix = (const Lanes *)state->linear.mix, none = {0};
    for (size_t m = 0; m < vectors; m++) {
        Lanes values[ORDER_COUNT], through_unit[ORDER_COUNT];
        for (int k = 0; k < count; k++) {
            values[k] = basis[k][m];
            through_unit[k] = none;
        }
        for (size_t r = 0; r < rank; r++) {
            Lanes sum = add ? out[r * vectors + m] : none;
            for (int k = 0; k < count; k++) {
                sum += z[k][r] * values[k];
                through_unit[k] += z[k][r] * mix[r * vectors + m];
            }
            out[r * vectors + m] = sum;
        }
        for (size_t r = rank; r < rank + 2; r++) {
            Lanes sum = add ? out[r * vectors + m] : none;
            for (int k = 0; k < count; k++)
                sum += through_unit[k] * basis[k][(r - rank + 1) * vectors + m];
            out[r * vectors + m] = sum;
        }
    }
}

VECTORIZED void factor_spread(const FactorState *state, int node, const double *z, const int *slots, bool add,
                              double *jacobian) {
    const double *weights[ORDER_COUNT];
    const Lanes *basis[ORDER_COUNT];
    int count = 0;
    for (size_t order = 0; order < ORDER_COUNT; order++)
        if (slots[order] >= 0) {
            weights[count] = z + slots[order];
            basis[count++] = (const Lanes *)(state->linear.basis + ((size_t)node * ORDER_COUNT + order) * 3 *
                                                                       state->factor->basis_count);
        }
    if (count == 1)
        spread_orders(1, state, weights, basis, add, (Lanes *)jacobian);
    else if (count == 2)
        spread_orders(2, state, weights, basis, add, (Lanes *)jacobian);
    else if (count == ORDER_COUNT)
        spread_orders(ORDER_COUNT, state, weights, basis, add, (Lanes *)jacobian);
}

static ByNode sort_by_node(Arena *arena, const SeparableLoss *loss, int axis) {
    int node_count = loss->collocation->axes[axis].count;
    ByNode sorted = {NEW(arena, int, node_count + 2), NEW(arena, PieceItem, loss->collocation->row_count)};
    for (const Piece *piece = loss->pieces; piece < loss->pieces + loss->piece_count; piece++)
        for (size_t p = 0; piece->alone && p < piece->point_count; p++)
            sorted.starts[piece_node(loss, piece, p, axis) + 2]++;
    for (int i = 2; i < node_count + 2; i++)
        sorted.starts[i] += sorted.starts[i - 1];
    for (int k = 0; k < loss->piece_count; k++)
        for (size_t p = 0; loss->pieces[k].alone && p < loss->pieces[k].point_count; p++)
            sorted.points[sorted.starts[piece_node(loss, &loss->pieces[k], p, axis) + 1]++] =
                (PieceItem){k, (int)p};
    return sorted;
}

// Whole vectors, in order, so each overruns only what is written next.
static Move *plan_moves(Arena *arena, const SeparableLoss *loss, const Task *task, const Piece *piece) {
    Move *moves = NEW(arena, Move, task->move_count), *move = moves;
    bool reads_left = false;
    for (int k = 0; k <= task->right; k++)
        for (int order = 0; order < ORDER_COUNT; order++)
            for (int r = 0, from = piece->slots[k][order];
                 task->slots[k][order] >= 0 && r < loss->factors[k].rank; r += LANES) {
                *move++ = (Move){from < 0 ? -1 : from + r, task->slots[k][order] + r};
                reads_left |= from >= 0;
            }
    return reads_left && piece_reads(piece, task->right) ? moves : NULL;
}

static Task plan_task(Arena *arena, const SeparableLoss *loss, int axis, int right) {
    Task task = {axis, right, arena_alloc(arena, loss->factor_count, sizeof *task.slots),
                 .nodes = ranks_share(loss->collocation->axes[axis].count)};
    memset(task.slots, -1, loss->factor_count * sizeof *task.slots);
    for (int k = 0; k <= right; k++)
        for (int order = 0; loss->factors[k].factor->axis == axis && order < ORDER_COUNT; order++)
            for (const Piece *piece = loss->pieces; piece < loss->pieces + loss->piece_count; piece++)
                if (piece->alone && piece_reads(piece, right) && piece->slots[k][order] >= 0) {
                    task.slots[k][order] = task.width;
                    task.width += loss->factors[k].rank;
                    task.move_count += loss->factors[k].padded_rank / LANES;
                    break;
                }
    task.moves = NEW(arena, Move *, loss->piece_count);
    for (int k = 0; k < loss->piece_count; k++)
        task.moves[k] = plan_moves(arena, loss, &task, &loss->pieces[k]);
    return task;
}

static void list_whole_rows(Arena *arena, const SeparableLoss *loss, GramPlan *plan) {
    static const double one = 1;
    const Collocation *collocation = loss->collocation;
    for (const Piece *pieces = loss->pieces; pieces < loss->pieces + loss->piece_count;
         pieces += pieces->term->term->part_count) {
        for (int row = 0; !pieces->alone && row < pieces->term->row_count; row++)
            PUSH(arena, plan->whole_rows, plan->whole_count,
                 (WholeRow){pieces, 1, COPY(arena, int, &row, 1), &one});
        for (const Moment *moment = collocation->moments;
             moment < collocation->moments + collocation->moment_count; moment++)
            if (&collocation->terms[moment->term] == pieces->term)
                PUSH(arena, plan->whole_rows, plan->whole_count,
                     (WholeRow){pieces, moment->count, moment->rows, moment->weights});
    }
}

static size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

GramPlan *gram_plan_create(Arena *arena, const SeparableLoss *loss) {
    GramPlan *plan = NEW(arena, GramPlan, 1);
    plan->by_node = NEW(arena, ByNode, loss->network->axis_count);
    size_t width = 0, columns = 0, sums = 0, basis_count = 0;
    for (int axis = 0; axis < loss->network->axis_count; axis++) {
        plan->by_node[axis] = sort_by_node(arena, loss, axis);
        for (int right = loss->factor_count - 1; right >= 0; right--) {
            const FactorState *state = &loss->factors[right];
            Task task = plan_task(arena, loss, axis, right);
            if (task.width)
                PUSH(arena, plan->tasks, plan->task_count, task);
            width = larger(width, task.width);
            columns = larger(columns, larger(state->weight_count, (size_t)ORDER_COUNT * state->padded_rank));
            sums = larger(sums, (size_t)task.width * state->weight_count);
            basis_count = larger(basis_count, state->factor->basis_count);
        }
    }
    plan->workspaces = NEW(arena, Workspace, loss->threads);
    for (int thread = 0; thread < loss->threads; thread++)
        plan->workspaces[thread] =
            (Workspace){NEW(arena, double, ROW_BATCH *width + LANES),
                        NEW(arena, double, ROW_BATCH *columns + LANES), NEW(arena, double, width *columns),
                        NEW(arena, double, NODE_BATCH *sums), NEW(arena, double, 3 * basis_count * columns)};
    list_whole_rows(arena, loss, plan);
    plan->whole_share = ranks_share(plan->whole_count);
    plan->whole_jacobian = NEW(arena, double, (size_t)WHOLE_BATCH * loss->weight_count);
    return plan;
}

static inline void gather_z(const Move *moves, int count, const double *z, double *gathered) {
    for (const Move *move = moves; move < moves + count; move++)
        *(Lanes *)(gathered + move->to) = move->from >= 0 ? *(const Lanes *)(z + move->from) : (Lanes){0};
}

// sums[width][B's weights] = Σ z_Aᵀ J_B over the rows at one node. Where B is on the same axis, its basis is
// the same for all those rows, and is applied after the sum.
VECTORIZED static void sum_at_node(const SeparableLoss *loss, const Task *task, const Workspace *work,
                                   int node, double *sums) {
    const FactorState *right = &loss->factors[task->right];
    const ByNode *sorted = &loss->gram_plan->by_node[task->axis];
    bool same_axis = right->factor->axis == task->axis, started = false;
    int own_slots[ORDER_COUNT], own_width = 0, filled = 0;
    for (int order = 0; order < ORDER_COUNT; order++) {
        own_slots[order] = task->slots[task->right][order] < 0 ? -1 : own_width;
        own_width += own_slots[order] < 0 ? 0 : right->rank;
    }
    int columns = same_axis ? whole_vectors(own_width) : right->weight_count;
    for (int k = sorted->starts[node], end = sorted->starts[node + 1]; k < end; k++) {
        const Piece *piece = &loss->pieces[sorted->points[k].piece];
        const Move *moves = task->moves[sorted->points[k].piece];
        if (moves) {
            size_t point = sorted->points[k].index;
            const double *z = piece->z + point * piece->z_width;
            gather_z(moves, task->move_count, z, work->left + (size_t)filled * task->width);
            if (!same_axis)
                factor_spread(right, piece_node(loss, piece, point, right->factor->axis), z,
                              piece->slots[task->right], false, work->right + (size_t)filled * columns);
            filled++;
        }
        if (filled == ROW_BATCH || (filled && k == end - 1)) {
            if (same_axis) // B's z is the end of the gathered one
                transposed_product(task->width, columns, filled, work->left, task->width,
                                   work->left + task->width - own_width, task->width, started, work->pairs);
            else
                transposed_product(task->width, columns, filled, work->left, task->width, work->right,
                                   columns, started, sums);
            started = true;
            filled = 0;
        }
    }
    if (!started)
        memset(sums, 0, (size_t)task->width * right->weight_count * sizeof(double));
    for (size_t w = 0; started && same_axis && w < (size_t)task->width; w++)
        factor_spread(right, node, work->pairs + w * columns, own_slots, false,
                      sums + w * right->weight_count);
}

// Adds the part of G[A][B] that passes through A's r-th value.
VECTORIZED static void add_spread(const FactorState *left, int r, const double *spread, size_t columns,
                                  size_t stride, double *block) {
    size_t count = left->factor->basis_count;
    for (size_t kind = 0; kind < 3; kind++)
        for (size_t m = 0; m < count; m++) {
            double weight = kind ? left->linear.mix[r * count + m] : 1;
            Lanes *to = (Lanes *)(block + ((kind ? left->rank + kind - 1 : (size_t)r) * count + m) * stride);
            const Lanes *from = (const Lanes *)(spread + (kind * count + m) * columns);
            for (size_t j = 0; j < columns / LANES; j++)
                to[j] += weight * from[j];
        }
}

static void run_task(const SeparableLoss *loss, const Task *task, const Workspace *work, double *gram) {
    const FactorState *right = &loss->factors[task->right];
    int node_count = task->nodes.count;
    size_t columns = right->weight_count, node_size = task->width * columns, stride = loss->weight_count;
    int batch_count = (node_count + NODE_BATCH - 1) / NODE_BATCH;
    for (int batch = 0; batch < batch_count; batch++) {
        int first = batch * node_count / batch_count, count = (batch + 1) * node_count / batch_count - first;
        first += task->nodes.first;
        for (int i = 0; i < count; i++)
            sum_at_node(loss, task, work, first + i, work->sums + i * node_size);
        for (int a = 0; a <= task->right; a++) {
            const FactorState *left = &loss->factors[a];
            size_t span = 3 * (size_t)left->factor->basis_count;
            for (int r = 0; r < left->rank; r++) {
                bool started = false;
                for (size_t order = 0; order < ORDER_COUNT; order++) {
                    if (task->slots[a][order] < 0)
                        continue;
                    transposed_product((int)span, (int)columns, count,
                                       left->linear.basis + ((size_t)first * ORDER_COUNT + order) * span,
                                       ORDER_COUNT * span, work->sums + (task->slots[a][order] + r) * columns,
                                       node_size, started, work->spread);
                    started = true;
                }
                if (started)
                    add_spread(left, r, work->spread, columns, stride,
                               gram + left->offset * stride + right->offset);
            }
        }
    }
}

// Integrals, joins and moments are few, and go the plain way: G += JᵀJ.
static void add_whole_rows(const SeparableLoss *loss, double *gram) {
    const GramPlan *plan = loss->gram_plan;
    size_t stride = loss->weight_count;
    for (int first = plan->whole_share.first, end = first + plan->whole_share.count; first < end;
         first += WHOLE_BATCH) {
        int count = end - first < WHOLE_BATCH ? end - first : WHOLE_BATCH;
        memset(plan->whole_jacobian, 0, count * stride * sizeof(double));
#pragma omp parallel for schedule(dynamic) num_threads(loss->threads)
        for (int k = 0; k < loss->factor_count; k++)
            for (int j = 0; j < count; j++) {
                const WholeRow *row = &plan->whole_rows[first + j];
                term_pull_back(loss, row->pieces, k, row->rows, row->weights, row->count,
                               plan->whole_jacobian + j * stride);
            }
        int threads = blas_threads_fit((double)(stride * stride) * count);
        cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, (int)stride, count, 1, plan->whole_jacobian,
                    (int)stride, 1, gram, (int)stride);
        omp_set_num_threads(threads);
    }
}

void gram_compute(const SeparableLoss *loss, double *gram) {
    const GramPlan *plan = loss->gram_plan;
    size_t stride = loss->weight_count;
#pragma omp parallel num_threads(loss->threads)
    {
#pragma omp for schedule(dynamic)
        for (int k = 0; k < loss->factor_count; k++)
            for (size_t first = loss->factors[k].offset, i = first; i < first + loss->factors[k].weight_count;
                 i++)
                memset(gram + i * stride + first, 0, (stride - first) * sizeof(double));
                // Each task writes blocks of its own, so the sums do not depend on the schedule.
#pragma omp for schedule(dynamic)
        for (int t = 0; t < plan->task_count; t++)
            run_task(loss, &plan->tasks[t], &plan->workspaces[omp_get_thread_num()], gram);
    }
    add_whole_rows(loss, gram);
    ranks_sum(gram, stride * stride);
}
