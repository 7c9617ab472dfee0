#include "grid/jacobian.h"

#include <lapacke.h>
#include <math.h>

#include "grid/vector.h"

static bool acts_in(const Piece *piece, bool later) {
    return piece->term->kind == TERM_EQUATION && (piece->first_row > 0) == later;
}

static BlockKind block_of(const Grid *grid, const Expr *jet) {
    if (jet->index >= grid->form->problem->state_count)
        return BLOCK_CONTROLS;
    return form_order(grid->form, jet, TIME_AXIS) ? BLOCK_RATES : BLOCK_STATES;
}

// Lists the columns that one equation reads, each once, and returns their number. seen[column] is `stamp`
// for those.
static int list_columns(const Grid *grid, bool later, BlockKind kind, int equation, int *seen, int stamp,
                        int *columns) {
    int count = 0;
    for (const Piece *piece = grid->pieces; piece < grid->pieces + grid->form->term_count; piece++)
        for (int jet = 0; acts_in(piece, later) && jet < piece->term->jet_count; jet++) {
            const Sparse *test = &piece->test, *stencils = &piece->stencils[jet];
            if (block_of(grid, piece->term->jets[jet]) != kind)
                continue;
            for (int i = test->starts[equation]; i < test->starts[equation + 1]; i++)
                for (int j = stencils->starts[test->columns[i]]; j < stencils->starts[test->columns[i] + 1];
                     j++)
                    if (seen[stencils->columns[j]] != stamp) {
                        seen[stencils->columns[j]] = stamp;
                        columns[count++] = stencils->columns[j];
                    }
        }
    return count;
}

static Sparse block_create(Arena *arena, const Grid *grid, bool later, BlockKind kind) {
    Arena *scratch = arena_create(arena);
    int *seen = NEW(scratch, int, grid->width), *columns = NEW(scratch, int, grid->width);
    Sparse block = {grid->size, kind == BLOCK_CONTROLS ? grid->width : grid->size,
                    .starts = NEW(arena, int, grid->size + 1)};
    for (int i = 0; i < grid->size; i++)
        block.starts[i + 1] = block.starts[i] + list_columns(grid, later, kind, i, seen, i + 1, columns);
    block.columns = NEW(arena, int, sparse_size(&block));
    for (int i = 0; i < grid->size; i++)
        list_columns(grid, later, kind, i, seen, -i - 1, block.columns + block.starts[i]);
    size_t copies = later && !grid->form->frozen ? grid->row_count - 1 : 1;
    block.values = NEW(arena, double, copies *sparse_size(&block));
    arena_free(scratch);
    return block;
}

static void diagonalize_stages(const Grid *grid, StageModes *modes) {
    int stages = grid->order.stages, pivots[MOST_NODES];
    double matrix[MOST_NODES * MOST_NODES];
    for (int j = 0; j < stages; j++)
        vector_copy(stages, grid->rate_weights + j * (stages + 1) + 1, matrix + j * stages);
    LAPACKE_dgeev(LAPACK_ROW_MAJOR, 'N', 'V', stages, matrix, stages, modes->real, modes->imaginary, nullptr,
                  stages, modes->vectors, stages);
    vector_copy((size_t)stages * stages, modes->vectors, modes->inverse);
    LAPACKE_dgetrf(LAPACK_ROW_MAJOR, stages, stages, modes->inverse, stages, pivots);
    LAPACKE_dgetri(LAPACK_ROW_MAJOR, stages, modes->inverse, stages, pivots);
}

Jacobian *jacobian_create(Arena *arena, Grid *grid) {
    Jacobian *jacobian = NEW(arena, Jacobian, 1);
    *jacobian =
        (Jacobian){grid, .versions = NEW(arena, int, grid->step_count), NEW(arena, int, grid->step_count),
                   NEW(arena, bool, grid->step_count), NEW(arena, int, grid->width)};
    diagonalize_stages(grid, &jacobian->modes);
    for (int later = 0; later < 2; later++)
        for (BlockKind kind = 0; kind < BLOCK_KINDS; kind++)
            jacobian->blocks[later][kind] = block_create(arena, grid, later, kind);
    for (int step = 1; step < grid->step_count; step++) {
        int twin = grid->form->frozen ? 1 : step;
        for (; twin < step; twin++)
            if (jacobian->twins[twin] == twin &&
                fabs(grid_step_length(grid, twin) / grid_step_length(grid, step) - 1) < 1e-11)
                break;
        jacobian->twins[step] = twin;
    }
    return jacobian;
}

Sparse jacobian_block(const Jacobian *jacobian, BlockKind kind, int row) {
    Sparse block = jacobian->blocks[row > 0][kind];
    if (row > 0 && !jacobian->grid->form->frozen)
        block.values += (size_t)(row - 1) * sparse_size(&block);
    return block;
}

double jacobian_rate_weight(const Jacobian *jacobian, int step, int j, int k) {
    const Grid *grid = jacobian->grid;
    return step ? grid->rate_weights[j * (grid->order.stages + 1) + k + 1] / grid_step_length(grid, step) : 0;
}

// block += test × diag(partials) × stencils
static void add_product(const Sparse *test, const double *partials, const Sparse *stencils, int *positions,
                        Sparse block) {
    for (int equation = 0; equation < test->row_count; equation++) {
        if (test->starts[equation] == test->starts[equation + 1])
            continue;
        for (int entry = block.starts[equation]; entry < block.starts[equation + 1]; entry++)
            positions[block.columns[entry]] = entry;
        for (int i = test->starts[equation]; i < test->starts[equation + 1]; i++) {
            int point = test->columns[i];
            double factor = test->values[i] * partials[point];
            for (int j = stencils->starts[point]; j < stencils->starts[point + 1]; j++)
                block.values[positions[stencils->columns[j]]] += factor * stencils->values[j];
        }
    }
}

static void assemble(Jacobian *jacobian, const double *values, int step) {
    const Grid *grid = jacobian->grid;
    Span rows = grid_step_rows(grid, step);
    int count = grid->form->frozen ? 1 : rows.count;
    for (int i = 0; i < count; i++)
        for (BlockKind kind = 0; kind < BLOCK_KINDS; kind++) {
            Sparse block = jacobian_block(jacobian, kind, rows.first + i);
            vector_zero(sparse_size(&block), block.values);
        }
    for (const Piece *piece = grid->pieces; piece < grid->pieces + grid->form->term_count; piece++) {
        if (!acts_in(piece, step > 0))
            continue;
        size_t total = piece_run(grid, piece, piece->term->gradient, values, step);
        for (int jet = 0; jet < piece->term->jet_count; jet++)
            for (int i = 0; i < count; i++)
                add_product(&piece->test, grid->results + (jet + 1) * total + (size_t)i * piece->point_count,
                            &piece->stencils[jet], jacobian->positions,
                            jacobian_block(jacobian, block_of(grid, piece->term->jets[jet]), rows.first + i));
    }
}

void jacobian_update(Jacobian *jacobian, const double *values, int step) {
    const Grid *grid = jacobian->grid;
    if (jacobian->current[step])
        return;
    assemble(jacobian, values, step);
    bool for_all = grid->form->frozen && step > 0;
    for (int other = for_all ? 1 : step; other < (for_all ? grid->step_count : step + 1); other++) {
        jacobian->versions[other]++;
        jacobian->current[other] = grid->form->linear;
    }
}

void jacobian_update_all(Jacobian *jacobian, const double *values) {
    for (int step = 0; step < jacobian->grid->step_count; step++)
        jacobian_update(jacobian, values, step);
}

void jacobian_forget(Jacobian *jacobian) {
    memset(jacobian->current, 0, jacobian->grid->step_count * sizeof(bool));
}

void jacobian_mix_stages(const Jacobian *jacobian, int step, bool to_modes, bool transposed, const double *in,
                         double *out) {
    size_t size = jacobian->grid->size, stages = grid_step_rows(jacobian->grid, step).count;
    const double *matrix = to_modes == transposed ? jacobian->modes.vectors : jacobian->modes.inverse;
    vector_zero(stages * size, out);
    for (size_t j = 0; j < stages; j++)
        for (size_t k = 0; k < stages; k++)
            vector_add(size, step ? matrix[transposed ? k * stages + j : j * stages + k] : 1, in + k * size,
                       out + j * size);
}

void jacobian_apply(const Jacobian *jacobian, int step, bool transposed, const double *in, double *work,
                    double *out) {
    Span rows = grid_step_rows(jacobian->grid, step);
    size_t size = jacobian->grid->size;
    vector_zero(rows.count * size, out);
    for (int j = 0; j < rows.count; j++) {
        Sparse states = jacobian_block(jacobian, BLOCK_STATES, rows.first + j);
        Sparse rates = jacobian_block(jacobian, BLOCK_RATES, rows.first + j);
        vector_zero(size, work);
        if (transposed) {
            sparse_apply_transposed(&states, in + j * size, 1, out + j * size);
            sparse_apply_transposed(&rates, in + j * size, 1, work);
            for (int k = 0; k < rows.count; k++)
                vector_add(size, jacobian_rate_weight(jacobian, step, j, k), work, out + k * size);
        } else {
            for (int k = 0; k < rows.count; k++)
                vector_add(size, jacobian_rate_weight(jacobian, step, j, k), in + k * size, work);
            sparse_apply(&states, in + j * size, 1, out + j * size);
            sparse_apply(&rates, work, 1, out + j * size);
        }
    }
}
