#include "model/loss.h"

#include <cblas.h>
#include <string.h>

#include "model/plan.h"

// JᵀJ grows by this many tiles of rows at a time, or one for each thread.
enum { TILES_A_BATCH = 8 };

typedef struct {
    const Plan *plan;
    const double *points, *weights;
    int group_size;
    size_t memory_at;
} Part;

typedef struct {
    int site_count, formula_count, column_count, part_count;
    Part *parts;
    size_t first_row;
} Block;

// One tile of a block's sites.
typedef struct {
    const Block *block;
    int first, count;
} Task;

typedef struct {
    char *memory;
    double *seeds;  // [formula][TILE]
    void *gradient; // its share of the sum
} Worker;

typedef struct {
    int first, count;
} Span;

// The weights that the rows of one formula of a block depend on.
typedef struct {
    const Block *block;
    int formula, span_count;
    Span *spans;
} Support;

typedef struct {
    Arena *arena;
    const Kernels *kernels;
    int weight_count, threads, block_count, task_count, support_count;
    Block *blocks;
    Task *tasks;
    Worker *workers;
    void *weights, *linearized_weights; // in the kernels' precision
    Support *supports;
    int batch_size;
    size_t jacobian_stride;
    double *jacobian; // [weight][row of the batch]
} Loss;

static size_t row_at(Task task, int formula) {
    return task.block->first_row + (size_t)formula * task.block->site_count + task.first;
}

// Runs a part at the g-th point of each site's group.
static void run_part(Task task, const Part *part, int g, const void *weights, const Worker *worker) {
    size_t columns = task.block->column_count;
    TilePoints points = {part->points + ((size_t)task.first * part->group_size + g) * columns,
                         part->group_size * columns, 1, (int)columns, task.count};
    plan_forward(part->plan, weights, points, worker->memory + part->memory_at);
}

static double weight_at(Task task, const Part *part, int g, int lane) {
    return part->weights ? part->weights[(size_t)(task.first + lane) * part->group_size + g] : 1;
}

static void fill_rows(Task task, const void *weights, const Worker *worker, double *rows) {
    const Block *block = task.block;
    for (int j = 0; j < block->formula_count; j++)
        memset(rows + row_at(task, j), 0, task.count * sizeof(double));
    for (const Part *part = block->parts; part < block->parts + block->part_count; part++)
        for (int g = 0; g < part->group_size; g++) {
            run_part(task, part, g, weights, worker);
            for (int j = 0; j < block->formula_count; j++) {
                const double *values = plan_result(part->plan, worker->memory + part->memory_at, j);
                double *row = rows + row_at(task, j);
                for (int lane = 0; lane < task.count; lane++)
                    row[lane] += weight_at(task, part, g, lane) * values[lane];
            }
        }
}

// What to send back through the rows of a task: `rows` for every formula, or without them, 1 for one formula.
typedef struct {
    const void *weights;
    const double *rows;
    int formula;
    bool follows_forward; // the last point of each group is still in the worker's memory
    Sensitivity sensitivity;
} Reverse;

static void reverse_rows(Task task, const Reverse *reverse, const Worker *worker) {
    const Block *block = task.block;
    for (const Part *part = block->parts; part < block->parts + block->part_count; part++)
        for (int g = part->group_size - 1; g >= 0; g--) {
            if (!reverse->follows_forward || g < part->group_size - 1)
                run_part(task, part, g, reverse->weights, worker);
            for (int j = 0; j < block->formula_count; j++)
                for (int lane = 0; (reverse->rows || j == reverse->formula) && lane < task.count; lane++)
                    worker->seeds[j * TILE + lane] =
                        weight_at(task, part, g, lane) *
                        (reverse->rows ? reverse->rows[row_at(task, j) + lane] : 1);
            plan_backward(part->plan, reverse->weights, task.count, worker->memory + part->memory_at,
                          reverse->formula, worker->seeds, &reverse->sensitivity);
        }
}

static void residuals(void *self, const double *weights, double *rows) {
    const Loss *loss = self;
    loss->kernels->from_double(weights, loss->weights, loss->weight_count);
#pragma omp parallel for num_threads(loss->threads)
    for (int w = 0; w < loss->threads; w++)
        for (int t = w; t < loss->task_count; t += loss->threads)
            fill_rows(loss->tasks[t], loss->weights, &loss->workers[w], rows);
}

// product = Jᵀ rows, after filling `new_rows` if given. Each worker has the same tasks every time, and the
// workers' shares are added in order, so the result does not depend on timing.
static void multiply_transposed(const Loss *loss, const void *weights, const double *rows, double *new_rows,
                                double *product) {
    size_t real_size = loss->kernels->real_size;
#pragma omp parallel num_threads(loss->threads)
    {
#pragma omp for
        for (int w = 0; w < loss->threads; w++) {
            const Worker *worker = &loss->workers[w];
            memset(worker->gradient, 0, loss->weight_count * real_size);
            Reverse reverse = {
                weights, rows, EVERY_FORMULA, new_rows != NULL, {.gradient = worker->gradient}};
            for (int t = w; t < loss->task_count; t += loss->threads) {
                if (new_rows)
                    fill_rows(loss->tasks[t], weights, worker, new_rows);
                reverse_rows(loss->tasks[t], &reverse, worker);
            }
        }
#pragma omp for
        for (int slice = 0; slice < loss->threads; slice++) {
            size_t first = (size_t)loss->weight_count * slice / loss->threads;
            size_t count = (size_t)loss->weight_count * (slice + 1) / loss->threads - first;
            memset(product + first, 0, count * sizeof(double));
            for (int w = 0; w < loss->threads; w++)
                loss->kernels->add_to_double((char *)loss->workers[w].gradient + first * real_size,
                                             product + first, count);
        }
    }
}

static void gradient(void *self, const double *weights, double *rows, double *product) {
    const Loss *loss = self;
    loss->kernels->from_double(weights, loss->weights, loss->weight_count);
    multiply_transposed(loss, loss->weights, rows, rows, product);
}

static void pull_back(void *self, const double *rows, double *product) {
    const Loss *loss = self;
    multiply_transposed(loss, loss->linearized_weights, rows, NULL, product);
}

static Support find_support(const Loss *loss, const Block *block, int formula, bool *touched) {
    Support support = {.block = block, .formula = formula};
    memset(touched, 0, loss->weight_count * sizeof(bool));
    for (int p = 0; p < block->part_count; p++)
        plan_mark_weights(block->parts[p].plan, formula, touched);
    for (int w = 0; w < loss->weight_count; w++) {
        if (touched[w] && (!w || !touched[w - 1]))
            PUSH(loss->arena, support.spans, support.span_count, (Span){w, 0});
        if (touched[w])
            support.spans[support.span_count - 1].count++;
    }
    return support;
}

static void prepare_linearizing(Loss *loss) {
    bool *touched = NEW(loss->arena, bool, loss->weight_count);
    for (int b = 0; b < loss->block_count; b++)
        for (int j = 0; j < loss->blocks[b].formula_count; j++)
            PUSH(loss->arena, loss->supports, loss->support_count,
                 find_support(loss, &loss->blocks[b], j, touched));
    loss->batch_size = TILE * loss->threads * ((TILES_A_BATCH + loss->threads - 1) / loss->threads);
    loss->jacobian_stride = loss->batch_size + 8; // a power of two would crowd the cache's sets
    loss->jacobian = NEW(loss->arena, double, loss->weight_count * loss->jacobian_stride);
}

// One formula's rows of J at `count` sites from `first` on.
static void fill_jacobian(const Loss *loss, const Support *support, int first, int count, double *rows) {
#pragma omp parallel for num_threads(loss->threads)
    for (int w = 0; w < loss->threads; w++)
        for (int column = w * TILE; column < count; column += loss->threads * TILE) {
            Task task = {support->block, first + column, tile_size(column, count)};
            Reverse reverse = {loss->linearized_weights,
                               NULL,
                               support->formula,
                               support->formula == 0,
                               {NULL, loss->jacobian + column, loss->jacobian_stride}};
            for (const Span *span = support->spans; span < support->spans + support->span_count; span++)
                for (int i = span->first; i < span->first + span->count; i++)
                    memset(loss->jacobian + i * loss->jacobian_stride + column, 0, TILE * sizeof(double));
            if (reverse.follows_forward)
                fill_rows(task, reverse.weights, &loss->workers[w], rows);
            reverse_rows(task, &reverse, &loss->workers[w]);
        }
}

static void add_to_gram(const Loss *loss, const Support *support, int count, double *gram) {
    int stride = (int)loss->jacobian_stride, n = loss->weight_count;
    for (int a = 0; a < support->span_count; a++) {
        Span span = support->spans[a];
        const double *left = loss->jacobian + (size_t)span.first * stride;
        double *gram_rows = gram + (size_t)span.first * n;
        cblas_dsyrk(CblasRowMajor, CblasUpper, CblasNoTrans, span.count, count, 1, left, stride, 1,
                    gram_rows + span.first, n);
        for (const Span *other = support->spans + a + 1; other < support->spans + support->span_count;
             other++)
            cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, span.count, other->count, count, 1, left,
                        stride, loss->jacobian + (size_t)other->first * stride, stride, 1,
                        gram_rows + other->first, n);
    }
}

static void linearize(void *self, const double *weights, double *rows, double *gram) {
    Loss *loss = self;
    if (!loss->jacobian)
        prepare_linearizing(loss);
    loss->kernels->from_double(weights, loss->linearized_weights, loss->weight_count);
    size_t n = loss->weight_count;
    for (size_t i = 0; i < n; i++)
        memset(gram + i * n + i, 0, (n - i) * sizeof(double));
    for (const Support *support = loss->supports; support < loss->supports + loss->support_count; support++)
        for (int first = 0, left; (left = support->block->site_count - first) > 0;
             first += loss->batch_size) {
            int count = left < loss->batch_size ? left : loss->batch_size;
            fill_jacobian(loss, support, first, count, rows);
            add_to_gram(loss, support, count, gram);
        }
}

// Returns the memory that a worker needs for it.
static size_t plan_block(const Loss *loss, const Model *model, const LossBlock *given, Block *block) {
    *block = (Block){.site_count = given->site_count,
                     .formula_count = given->formula_count,
                     .column_count = model->input_count + given->extra_columns,
                     .part_count = given->part_count,
                     .parts = NEW(loss->arena, Part, given->part_count)};
    const Expr **formulas = NEW(loss->arena, const Expr *, given->formula_count);
    size_t bytes = 0;
    for (int p = 0; p < given->part_count; p++) {
        const LossPart *part = &given->parts[p];
        for (int j = 0; j < given->formula_count; j++)
            formulas[j] = part->formulas[j] ? part->formulas[j] : expr_number(model->pool, 0);
        const Plan *plan =
            plan_create(loss->arena, model, formulas, given->formula_count, loss->kernels, true);
        block->parts[p] =
            (Part){plan, part->points, part->weights, part->group_size ? part->group_size : 1, bytes};
        bytes += plan->bytes;
    }
    return bytes;
}

LeastSquares loss_create(Arena *arena, const Model *model, const LossBlock *blocks, int block_count,
                         const Kernels *kernels, int threads) {
    Loss *loss = NEW(arena, Loss, 1);
    *loss = (Loss){.arena = arena,
                   .kernels = kernels,
                   .weight_count = model->weight_count,
                   .threads = threads,
                   .block_count = block_count,
                   .blocks = NEW(arena, Block, block_count),
                   .workers = NEW(arena, Worker, threads),
                   .weights = arena_alloc(arena, model->weight_count, kernels->real_size),
                   .linearized_weights = arena_alloc(arena, model->weight_count, kernels->real_size)};
    size_t row_count = 0, most_bytes = 0, most_formulas = 0;
    for (int b = 0; b < block_count; b++) {
        Block *block = &loss->blocks[b];
        size_t bytes = plan_block(loss, model, &blocks[b], block), formula_count = block->formula_count;
        most_bytes = bytes > most_bytes ? bytes : most_bytes;
        most_formulas = formula_count > most_formulas ? formula_count : most_formulas;
        block->first_row = row_count;
        row_count += block->site_count * formula_count;
        for (int first = 0; first < block->site_count; first += TILE)
            PUSH(arena, loss->tasks, loss->task_count,
                 (Task){block, first, tile_size(first, block->site_count)});
    }
    for (int w = 0; w < threads; w++)
        loss->workers[w] =
            (Worker){arena_alloc(arena, most_bytes, 1), NEW(arena, double, most_formulas *TILE),
                     arena_alloc(arena, model->weight_count, kernels->real_size)};
    return (LeastSquares){loss, model->weight_count, row_count, residuals, linearize, pull_back, gradient};
}
