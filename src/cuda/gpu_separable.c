// A separable network's loss on the GPU. The CPU tabulates each factor at its nodes, which is little work;
// all that is done for each point is done there. JᵀJ goes the plain way, from rows of J, which a GPU
// multiplies fastest.
#include <string.h>

#include "cuda/gpu_loss.h"
#include "cuda/gpu_plan.h"
#include "separable/loss_parts.h"

// J is held whole if it fits, and for half as many rows until it does.
enum { FEWEST_ROWS = 32 };
constexpr size_t MOST_JACOBIAN_BYTES = (size_t)4 << 30;

static_assert(GPU_ORDERS == ORDER_COUNT);

typedef struct {
    const Gpu *gpu;
    SeparableLoss *loss;
    Arena *arena;
    size_t point_count, moment_count, value_count, table_count; // the values are the first of the tables
    GpuFactor *factors;
    double *staged_tables;
    SeparablePass trial, linear;
    size_t most_rows;
    double *product; // [weight], on the GPU
} GpuSeparable;

static void launch(const GpuSeparable *own, KernelName name, size_t count, SeparablePass pass) {
    gpu_launch(own->gpu, name, false, count, (KernelArguments){.separable = pass});
}

static void fill_rows(const GpuSeparable *own, const double *weights, bool linear, double *rows) {
    const SeparableLoss *loss = own->loss;
    loss_tabulate(loss, weights, linear);
    for (int k = 0; k < loss->factor_count; k++) {
        const GpuFactor *factor = &own->factors[k];
        const FactorTables *tables = linear ? &loss->factors[k].linear : &loss->factors[k].trial;
        size_t line = (size_t)loss->collocation->axes[factor->axis].count * ORDER_COUNT * sizeof(double);
        memcpy(own->staged_tables + factor->values, tables->values, line * factor->padded_rank);
        if (linear) {
            memcpy(own->staged_tables + factor->basis, tables->basis, line * 3 * factor->basis_count);
            memcpy(own->staged_tables + factor->mix, tables->mix,
                   sizeof(double) * factor->rank * factor->basis_count);
        }
    }
    SeparablePass pass = linear ? own->linear : own->trial;
    gpu_upload(own->gpu, (double *)pass.tables, own->staged_tables,
               (linear ? own->table_count : own->value_count) * sizeof(double));
    launch(own, KERNEL_SEPARABLE_POINTS, own->point_count, pass);
    launch(own, KERNEL_SEPARABLE_ROWS, pass.row_count, pass);
    launch(own, KERNEL_SEPARABLE_MOMENTS, own->moment_count, pass);
    gpu_download(own->gpu, rows, pass.rows, loss->collocation->row_count * sizeof(double));
}

static void residuals(void *self, const double *weights, double *rows) {
    fill_rows(self, weights, false, rows);
}

// Last of all, since it takes what is left.
static void take_jacobian(GpuSeparable *own) {
    Arena *arena = own->arena;
    size_t row_bytes = own->linear.stride * sizeof(double);
    own->linear.moments_jacobian = gpu_alloc(arena, own->gpu, own->moment_count, row_bytes);
    own->most_rows = own->linear.row_count;
    while (own->most_rows * row_bytes > MOST_JACOBIAN_BYTES)
        own->most_rows = (own->most_rows + 1) / 2;
    while (!(own->linear.jacobian = gpu_try_alloc(arena, own->gpu, own->most_rows * row_bytes))) {
        if (own->most_rows <= FEWEST_ROWS)
            gpu_fail_for_memory(own->gpu, own->most_rows * row_bytes);
        own->most_rows = (own->most_rows + 1) / 2;
    }
}

// The rows from `first` on that are held at once.
static SeparablePass held_rows(const GpuSeparable *own, size_t first) {
    SeparablePass pass = own->linear;
    pass.first_row = first;
    pass.rows_held = pass.row_count - first < own->most_rows ? pass.row_count - first : own->most_rows;
    return pass;
}

static void linearize(void *self, const double *weights, double *rows, double *gram) {
    GpuSeparable *own = self;
    const Gpu *gpu = own->gpu;
    if (!own->linear.jacobian)
        take_jacobian(own);
    size_t count = own->linear.weight_count, stride = own->linear.stride;
    fill_rows(own, weights, true, rows);
    gpu->calls->clear(gpu, gram, count * stride * sizeof(double));
    for (size_t first = 0; first < own->linear.row_count; first += own->most_rows) {
        SeparablePass pass = held_rows(own, first);
        launch(own, KERNEL_SEPARABLE_JACOBIAN, pass.rows_held * count, pass);
        launch(own, KERNEL_MOMENTS_JACOBIAN, own->moment_count * count, pass);
        gpu->calls->add_gram(gpu, (GpuMatrix){pass.jacobian, stride, true}, count, pass.rows_held, gram,
                             stride);
    }
    gpu->calls->add_gram(gpu, (GpuMatrix){own->linear.moments_jacobian, stride, true}, count,
                         own->moment_count, gram, stride);
}

static void add_pull(const GpuSeparable *own, const double *jacobian, size_t first_row, size_t count) {
    size_t stride = own->linear.stride;
    own->gpu->calls->multiply(own->gpu, &(GpuProduct){1,
                                                      own->linear.weight_count,
                                                      count,
                                                      {own->linear.rows + first_row, count, false},
                                                      {jacobian, stride, false},
                                                      own->product,
                                                      stride});
}

static void pull_back(void *self, const double *rows, double *product) {
    const GpuSeparable *own = self;
    size_t count = own->linear.weight_count, row_count = own->linear.row_count;
    gpu_upload(own->gpu, own->linear.rows, rows, (row_count + own->moment_count) * sizeof(double));
    own->gpu->calls->clear(own->gpu, own->product, count * sizeof(double));
    for (size_t first = 0; first < row_count; first += own->most_rows) {
        SeparablePass pass = held_rows(own, first);
        if (pass.rows_held < row_count)
            launch(own, KERNEL_SEPARABLE_JACOBIAN, pass.rows_held * count, pass);
        add_pull(own, pass.jacobian, first, pass.rows_held);
    }
    add_pull(own, own->linear.moments_jacobian, row_count, own->moment_count);
    gpu_download(own->gpu, product, own->product, count * sizeof(double));
}

static void place_tables(Arena *arena, GpuSeparable *own) {
    const SeparableLoss *loss = own->loss;
    own->factors = NEW(arena, GpuFactor, loss->factor_count);
    for (int k = 0; k < loss->factor_count; k++) {
        const FactorState *state = &loss->factors[k];
        own->factors[k] = (GpuFactor){state->factor->axis,
                                      state->field,
                                      state->rank,
                                      state->padded_rank,
                                      state->factor->basis_count,
                                      .offset = state->offset,
                                      .values = own->value_count};
        own->value_count +=
            (size_t)loss->collocation->axes[state->factor->axis].count * ORDER_COUNT * state->padded_rank;
    }
    own->table_count = own->value_count;
    for (GpuFactor *factor = own->factors; factor < own->factors + loss->factor_count; factor++) {
        factor->basis = own->table_count;
        factor->mix = factor->basis + (size_t)loss->collocation->axes[factor->axis].count * ORDER_COUNT * 3 *
                                          factor->basis_count;
        own->table_count = factor->mix + (size_t)factor->rank * factor->basis_count;
    }
    own->staged_tables = NEW(arena, double, own->table_count);
}

static GpuPiece pack_piece(GpuParcel *parcel, const Piece *piece, int axis_count) {
    const TermPart *part = piece->points->part;
    const Program *program = part->program;
    GpuLeaf *leaves = NEW(parcel->scratch, GpuLeaf, program->leaf_count);
    GpuChannel *channels = NEW(parcel->scratch, GpuChannel, part->channel_count);
    for (int leaf = 0, given = 0; leaf < program->leaf_count; leaf++)
        if (program->leaves[leaf]->kind != EXPR_FIELD)
            leaves[leaf] = (GpuLeaf){LEAF_GIVEN, given++};
    for (int c = 0; c < part->channel_count; c++) {
        const Channel *channel = &piece->channels[c];
        GpuFactorOrder factors[MAX_AXES];
        for (int k = 0; k < channel->factor_count; k++)
            factors[k] = (GpuFactorOrder){channel->factors[k], channel->orders[k]};
        leaves[part->channels[c]] = (GpuLeaf){LEAF_CHANNEL, c};
        channels[c] = (GpuChannel){channel->factor_count, program->results[1 + c],
                                   PACK(parcel, factors, channel->factor_count)};
    }
    size_t count = piece->point_count, given_count = part->given->result_count;
    return (GpuPiece){gpu_program_pack(parcel, program, leaves),
                      part->channel_count,
                      piece->points->group,
                      (int)given_count,
                      program->results[0],
                      PACK(parcel, channels, part->channel_count),
                      .point_count = count,
                      .nodes = PACK(parcel, piece->points->nodes, count * axis_count),
                      .weights = PACK(parcel, piece->points->weights, count),
                      .given = PACK(parcel, piece->given, (count + TILE - 1) / TILE * TILE * given_count)};
}

// Returns the number of registers.
static size_t pack_points(Arena *arena, GpuSeparable *own) {
    const SeparableLoss *loss = own->loss;
    const Collocation *collocation = loss->collocation;
    GpuParcel parcel = gpu_parcel_open(arena, own->gpu);
    GpuPiece *pieces = NEW(parcel.scratch, GpuPiece, loss->piece_count);
    GpuTerm *terms = NEW(parcel.scratch, GpuTerm, collocation->term_count);
    GpuMoment *moments = NEW(parcel.scratch, GpuMoment, own->moment_count);
    size_t registers = 0;
    for (int k = 0; k < loss->piece_count; k++) {
        pieces[k] = pack_piece(&parcel, &loss->pieces[k], collocation->axis_count);
        pieces[k].first_point = own->point_count;
        pieces[k].first_register = registers;
        own->point_count += pieces[k].point_count;
        registers += pieces[k].point_count * loss->pieces[k].points->part->program->register_count;
    }
    for (int t = 0, first_piece = 0; t < collocation->term_count; first_piece += terms[t++].piece_count) {
        const TermPoints *term = &collocation->terms[t];
        terms[t] = (GpuTerm){term->first_row, term->row_count, first_piece, term->term->part_count,
                             PACK(&parcel, term->term->targets, term->term->targets ? term->row_count : 0)};
    }
    for (size_t m = 0; m < own->moment_count; m++) {
        const Moment *moment = &collocation->moments[m];
        moments[m] = (GpuMoment){moment->count, collocation->terms[moment->term].first_row,
                                 PACK(&parcel, moment->rows, moment->count),
                                 PACK(&parcel, moment->weights, moment->count)};
    }
    own->trial = (SeparablePass){collocation->axis_count,
                                 TILE,
                                 loss->weight_count,
                                 collocation->row_count - own->moment_count,
                                 PACK(&parcel, own->factors, loss->factor_count),
                                 PACK(&parcel, pieces, loss->piece_count),
                                 PACK(&parcel, terms, collocation->term_count),
                                 PACK(&parcel, moments, own->moment_count),
                                 .stride = gpu_stride(loss->weight_count)};
    gpu_parcel_close(&parcel);
    return registers;
}

LeastSquares gpu_separable_loss(Arena *arena, const Gpu *gpu, SeparableLoss *loss) {
    GpuSeparable *own = NEW(arena, GpuSeparable, 1);
    *own = (GpuSeparable){gpu, loss, arena, .moment_count = loss->collocation->moment_count};
    loss_take_linear_tables(arena, loss);
    place_tables(arena, own);
    size_t registers = pack_points(arena, own);
    own->trial.rows = gpu_alloc(arena, gpu, loss->collocation->row_count, sizeof(double));
    own->linear = own->trial;
    own->trial.tables = gpu_alloc(arena, gpu, own->value_count, sizeof(double));
    own->linear.tables = gpu_alloc(arena, gpu, own->table_count, sizeof(double));
    own->trial.registers = gpu_alloc(arena, gpu, registers, sizeof(double));
    own->linear.registers = gpu_alloc(arena, gpu, registers, sizeof(double));
    own->product = gpu_alloc(arena, gpu, loss->weight_count, sizeof(double));
    return (LeastSquares){
        own, loss->weight_count, loss->collocation->row_count, residuals, linearize, pull_back, nullptr};
}
