#include "model/loss.h"

#include <cblas.h>
#include <string.h>

#include "base/ranks.h"
#include "model/loss_layout.h"

// JᵀJ grows by this many tiles of rows at a time, or one for each thread.
enum { TILES_A_BATCH = 8 };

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
    Arena *arena;
    const Kernels *kernels;
    int weight_count, threads, task_count;
    LossLayout layout;
    Task *tasks; // this rank's
    Worker *workers;
    void *weights, *linearized_weights; // in the kernels' precision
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

// Other ranks fill some rows, which here must add nothing to the sum.
static void clear_rows(const Loss *loss, double *rows) {
    if (ranks_count() > 1)
        memset(rows, 0, loss->layout.row_count * sizeof(double));
}

static void residuals(void *self, const double *weights, double *rows) {
    const Loss *loss = self;
    loss->kernels->from_double(weights, loss->weights, loss->weight_count);
    clear_rows(loss, rows);
#pragma omp parallel for num_threads(loss->threads)
    for (int w = 0; w < loss->threads; w++)
        for (int t = w; t < loss->task_count; t += loss->threads)
            fill_rows(loss->tasks[t], loss->weights, &loss->workers[w], rows);
    ranks_sum(rows, loss->layout.row_count);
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
                weights, rows, EVERY_FORMULA, new_rows != nullptr, {.gradient = worker->gradient}};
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
    ranks_sum(product, loss->weight_count);
}

static void gradient(void *self, const double *weights, double *rows, double *product) {
    const Loss *loss = self;
    loss->kernels->from_double(weights, loss->weights, loss->weight_count);
    clear_rows(loss, rows);
    multiply_transposed(loss, loss->weights, rows, rows, product);
    ranks_sum(rows, loss->layout.row_count);
}

static void pull_back(void *self, const double *rows, double *product) {
    const Loss *loss = self;
    multiply_transposed(loss, loss->linearized_weights, rows, nullptr, product);
}

static void prepare_linearizing(Loss *loss) {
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
                               nullptr,
                               support->formula,
                               support->formula == 0,
                               {nullptr, loss->jacobian + column, loss->jacobian_stride}};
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
    const Support *supports = loss->layout.supports;
    for (const Support *support = supports; support < supports + loss->layout.support_count; support++)
        for (int first = 0, left; (left = support->block->site_count - first) > 0;
             first += loss->batch_size) {
            int count = left < loss->batch_size ? left : loss->batch_size;
            fill_jacobian(loss, support, first, count, rows);
            add_to_gram(loss, support, count, gram);
        }
}

LeastSquares loss_create(Arena *arena, const Model *model, const LossBlock *blocks, int block_count,
                         const Kernels *kernels, int threads) {
    Loss *loss = NEW(arena, Loss, 1);
    *loss = (Loss){.arena = arena,
                   .kernels = kernels,
                   .weight_count = model->weight_count,
                   .threads = threads,
                   .layout = loss_lay_out(arena, model, blocks, block_count, kernels),
                   .workers = NEW(arena, Worker, threads),
                   .weights = arena_alloc(arena, model->weight_count, kernels->real_size),
                   .linearized_weights = arena_alloc(arena, model->weight_count, kernels->real_size)};
    size_t most_bytes = 0, most_formulas = 0;
    for (int b = 0, tile = 0; b < block_count; b++) {
        const Block *block = &loss->layout.blocks[b];
        size_t formula_count = block->formula_count;
        most_bytes = block->bytes > most_bytes ? block->bytes : most_bytes;
        most_formulas = formula_count > most_formulas ? formula_count : most_formulas;
        for (int first = 0; first < block->site_count; first += TILE)
            if (tile++ % ranks_count() == ranks_own())
                PUSH(arena, loss->tasks, loss->task_count,
                     (Task){block, first, tile_size(first, block->site_count)});
    }
    for (int w = 0; w < threads; w++)
        loss->workers[w] =
            (Worker){arena_alloc(arena, most_bytes, 1), NEW(arena, double, most_formulas *TILE),
                     arena_alloc(arena, model->weight_count, kernels->real_size)};
    return (LeastSquares){
        loss, model->weight_count, loss->layout.row_count, residuals, linearize, pull_back, gradient};
}
