#include "grid/separable.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>

#include "grid/vector.h"

// A slope g and its node's value y meet in two equations: ... + flux g in the node's, and value y + slope g
// in the condition.
typedef struct {
    int node, column;
    const Slope *of;
    double flux, value, slope;
} Link;

// One state. Along each axis, `modes` [node][mode] has rows of zeros where the value is fixed.
typedef struct {
    int mode_counts[AXES];
    double *modes[AXES], *eigenvalues[AXES];
    double reaction, mass;
} Spectrum;

struct Separable {
    const Jacobian *jacobian;
    const Grid *grid;
    const int *counts;
    double *weights[AXES], lengths[AXES]; // of the nodes along each axis, and their sum
    int link_count;
    Link *links;
    Spectrum *spectra;
    bool *is_fixed; // [column]
    Sparse rims[2]; // the entries of A in the rows of fixed values and the columns of others; and the reverse
    double *line, *eigen_work, *rest, *tensors[2];
};

enum { EIGEN_WORK = 40 }; // for each row

Separable *separable_create(Arena *arena, const Jacobian *jacobian) {
    const Grid *grid = jacobian->grid;
    int state_count = grid->form->problem->state_count;
    Separable *separable = NEW(arena, Separable, 1);
    *separable =
        (Separable){jacobian, grid, grid->layouts->counts, .spectra = NEW(arena, Spectrum, state_count)};
    size_t longest = 0, step_size = (size_t)grid->order.stages * grid->size;
    for (int a = 1; a < AXES; a++) {
        size_t count = separable->counts[a];
        longest = larger(longest, count);
        separable->weights[a] = NEW(arena, double, count);
        for (int point = 0; point < grid->axes[a].point_count; point++) {
            separable->weights[a][grid->axes[a].bases[BASIS_STATE].nodes[point]] +=
                grid->axes[a].weights[point];
            separable->lengths[a] += grid->axes[a].weights[point];
        }
        for (int state = 0; state < state_count; state++) {
            separable->spectra[state].modes[a] = NEW(arena, double, count *count);
            separable->spectra[state].eigenvalues[a] = NEW(arena, double, count);
        }
    }
    for (int i = 0; i < grid->form->slope_count; i++) {
        const Slope *slope = &grid->form->slopes[i];
        Span columns = grid->layouts[slope->state].columns;
        for (int node = 0; node < columns.count; node++)
            if (grid->slope_columns[i][node] >= 0)
                PUSH(arena, separable->links, separable->link_count,
                     (Link){columns.first + node, grid->slope_columns[i][node], .of = slope});
    }
    separable->line = NEW(arena, double, longest *longest);
    separable->eigen_work = NEW(arena, double, EIGEN_WORK *longest);
    separable->rest = NEW(arena, double, step_size);
    separable->tensors[0] = NEW(arena, double, step_size);
    separable->tensors[1] = NEW(arena, double, step_size);
    separable->is_fixed = NEW(arena, bool, grid->size);
    for (const Link *link = separable->links; link != separable->links + separable->link_count; link++)
        separable->is_fixed[link->node] |= link->of->fixes_value;
    size_t room = larger(sparse_size(&jacobian->blocks[0][BLOCK_STATES]),
                         sparse_size(&jacobian->blocks[1][BLOCK_STATES]));
    for (int reverse = 0; reverse < 2; reverse++)
        separable->rims[reverse] = sparse_create(arena, grid->size, grid->size, room);
    return separable;
}

static double entry_of(const Sparse *matrix, int row, int column) {
    for (int entry = matrix->starts[row]; entry < matrix->starts[row + 1]; entry++)
        if (matrix->columns[entry] == column)
            return matrix->values[entry];
    return 0;
}

static double block_sum(const Sparse *matrix, Span span) {
    double sum = 0;
    for (int entry = matrix->starts[span.first]; entry < matrix->starts[span.first + span.count]; entry++)
        if (matrix->columns[entry] >= span.first && matrix->columns[entry] < span.first + span.count)
            sum += matrix->values[entry];
    return sum;
}

// The sum over the free lines along the axis of the couplings within each, made symmetric, with rows that sum
// to zero.
static void sum_lines(const Separable *separable, const Sparse *matrix, Span span, int axis, double *line) {
    int count = separable->counts[axis], stride = 1;
    for (int a = axis + 1; a < AXES; a++)
        stride *= separable->counts[a];
    vector_zero((size_t)count * count, line);
    for (int node = 0; node < span.count; node++) {
        int i = node / stride % count, row = span.first + node;
        if (separable->is_fixed[row + (count / 2 - i) * stride])
            continue;
        for (int entry = matrix->starts[row]; entry < matrix->starts[row + 1]; entry++) {
            int offset = matrix->columns[entry] - row, j = i + offset / stride;
            if (offset == 0 || offset % stride || j < 0 || j >= count)
                continue;
            double half = matrix->values[entry] / 2;
            line[i * count + j] += half;
            line[j * count + i] += half;
            line[i * count + i] -= half;
            line[j * count + j] -= half;
        }
    }
}

// The nodes along an axis at which a state's value is not fixed.
static Span free_nodes(const Separable *separable, int state, int axis) {
    const Form *form = separable->grid->form;
    Span nodes = {0, separable->counts[axis]};
    for (const Slope *slope = form->slopes; slope != form->slopes + form->slope_count; slope++)
        if (slope->state == state && slope->axis == axis && slope->fixes_value) {
            nodes.first += slope->side == 0;
            nodes.count--;
        }
    return nodes;
}

// The weight of all the free lines along an axis.
static double cross_section(const Separable *separable, int state, int axis) {
    double area = 1;
    for (int a = 1; a < AXES; a++) {
        Span nodes = free_nodes(separable, state, a);
        double length = 0;
        for (int i = nodes.first; i < nodes.first + nodes.count; i++)
            length += separable->weights[a][i];
        area *= a == axis ? 1 : length;
    }
    return area;
}

static bool fit_axis(Separable *separable, const Sparse *matrix, int state, int axis) {
    Spectrum *spectrum = &separable->spectra[state];
    Span nodes = free_nodes(separable, state, axis);
    int count = separable->counts[axis], first = nodes.first, end = first + nodes.count;
    double area = cross_section(separable, state, axis);
    double *line = separable->line, *modes = spectrum->modes[axis];
    const double *weights = separable->weights[axis];
    sum_lines(separable, matrix, separable->grid->layouts[state].columns, axis, line);
    for (const Link *link = separable->links; link != separable->links + separable->link_count; link++)
        if (link->of->state == state && link->of->axis == axis && !separable->is_fixed[link->node])
            line[link->of->side ? count * count - 1 : 0] -= link->flux * link->value / link->slope;
    for (int i = 0; i < count; i++)
        for (int j = 0; j < count; j++)
            line[i * count + j] /= area * sqrt(weights[i] * weights[j]);
    int free_count = spectrum->mode_counts[axis] = end - first;
    if (free_count < 1 ||
        LAPACKE_dsyev_work(LAPACK_COL_MAJOR, 'V', 'L', free_count, line + first * (count + 1), count,
                           spectrum->eigenvalues[axis], separable->eigen_work, EIGEN_WORK * count))
        return false;
    vector_zero((size_t)count * count, modes);
    for (int i = first; i < end; i++)
        for (int mode = 0; mode < free_count; mode++)
            modes[i * free_count + mode] = line[(first + mode) * count + i] / sqrt(weights[i]);
    return true;
}

static void copy_rim(const Separable *separable, const Sparse *states, bool reverse, Sparse *rim) {
    sparse_clear(rim);
    for (int row = 0; row < states->row_count; row++) {
        for (int entry = states->starts[row];
             separable->is_fixed[row] != reverse && entry < states->starts[row + 1]; entry++)
            if (separable->is_fixed[states->columns[entry]] == reverse)
                sparse_add(rim, states->columns[entry], states->values[entry]);
        sparse_end_row(rim);
    }
}

bool separable_fit(Separable *separable, int step) {
    const Grid *grid = separable->grid;
    Span rows = grid_step_rows(grid, step);
    Sparse states = jacobian_block(separable->jacobian, BLOCK_STATES, rows.first + rows.count / 2);
    Sparse rates = jacobian_block(separable->jacobian, BLOCK_RATES, rows.first + rows.count / 2);
    for (Link *link = separable->links; link != separable->links + separable->link_count; link++) {
        link->flux = entry_of(&states, link->node, link->column);
        link->value = entry_of(&states, link->column, link->node);
        link->slope = entry_of(&states, link->column, link->column);
        if (link->of->fixes_value ? link->flux == 0 || link->value == 0 : link->slope == 0)
            return false;
    }
    for (int reverse = 0; reverse < 2; reverse++)
        copy_rim(separable, &states, reverse, &separable->rims[reverse]);
    double volume = separable->lengths[1] * separable->lengths[2] * separable->lengths[3];
    for (int state = 0; state < grid->form->problem->state_count; state++) {
        separable->spectra[state].reaction = block_sum(&states, grid->layouts[state].columns) / volume;
        separable->spectra[state].mass = block_sum(&rates, grid->layouts[state].columns) / volume;
        for (int axis = 1; axis < AXES; axis++)
            if (!fit_axis(separable, &states, state, axis))
                return false;
    }
    return true;
}

// Each product takes the tensor's first axis to the other basis and makes it the last. So after all three
// axes the stages, which came last, come first; and back again.
static double *change_basis(const Separable *separable, const Spectrum *spectrum, bool to_modes, int stages,
                            double *from, double *to) {
    const int *before = to_modes ? separable->counts : spectrum->mode_counts;
    int total = stages * before[1] * before[2] * before[3];
    for (int i = 1; i < AXES; i++) {
        int axis = to_modes ? i : AXES - i, nodes = separable->counts[axis],
            modes = spectrum->mode_counts[axis];
        int others = total / before[axis];
        if (nodes == 1)
            continue;
        if (to_modes)
            cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, others, modes, nodes, 1, from, others,
                        spectrum->modes[axis], modes, 0, to, modes);
        else
            cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, nodes, others, modes, 1,
                        spectrum->modes[axis], modes, from, modes, 0, to, others);
        total = others * (to_modes ? modes : nodes);
        double *spare = from;
        from = to;
        to = spare;
    }
    return from;
}

// tensor[stage][mode] = (eigenvalue + rate Λ)⁻¹ tensor
static void divide_modes(const Separable *separable, const Spectrum *spectrum, int stages, double rate,
                         bool transposed, double *tensor) {
    const int *counts = spectrum->mode_counts;
    size_t total = (size_t)counts[1] * counts[2] * counts[3];
    for (int stage = 0; stage < stages; stage++) {
        double turn = (transposed ? -rate : rate) * separable->jacobian->modes.imaginary[stage],
               *x = tensor + stage * total;
        bool paired = separable->jacobian->modes.imaginary[stage] != 0 && stages > 1;
        for (int line = 0; line < counts[1] * counts[3]; line++) {
            int i = line / counts[3], k = line % counts[3];
            double base = spectrum->reaction + rate * separable->jacobian->modes.real[stage] +
                          spectrum->eigenvalues[1][i] + spectrum->eigenvalues[3][k];
            for (int j = 0; j < counts[2]; j++) {
                size_t mode = ((size_t)i * counts[2] + j) * counts[3] + k;
                double diagonal = base + spectrum->eigenvalues[2][j], first = x[mode];
                double inverse = 1 / (diagonal * diagonal + turn * turn),
                       second = paired ? x[mode + total] : 0;
                x[mode] = (diagonal * first - turn * second) * inverse;
                if (paired)
                    x[mode + total] = (diagonal * second + turn * first) * inverse;
            }
        }
        stage += paired;
    }
}

// Adds to `out` the state's response to `rest`, with its fixed values held at zero.
static void solve_state(Separable *separable, int state, int step, bool transposed, double *out) {
    const Grid *grid = separable->grid;
    const StageModes *stage_modes = &separable->jacobian->modes;
    const Spectrum *spectrum = &separable->spectra[state];
    Span columns = grid->layouts[state].columns;
    int stages = grid_step_rows(grid, step).count;
    double *first = separable->tensors[0], *second = separable->tensors[1];
    cblas_dgemm(CblasRowMajor, CblasTrans, transposed ? CblasNoTrans : CblasTrans, columns.count, stages,
                stages, 1, separable->rest + columns.first, grid->size,
                transposed ? stage_modes->vectors : stage_modes->inverse, stages, 0, first, stages);
    double *modes = change_basis(separable, spectrum, true, stages, first, second);
    divide_modes(separable, spectrum, stages, step ? spectrum->mass / grid_step_length(grid, step) : 0,
                 transposed, modes);
    double *nodes = change_basis(separable, spectrum, false, stages, modes, modes == first ? second : first);
    cblas_dgemm(CblasRowMajor, transposed ? CblasTrans : CblasNoTrans, CblasTrans, stages, columns.count,
                stages, 1, transposed ? stage_modes->inverse : stage_modes->vectors, stages, nodes, stages, 1,
                out + columns.first, grid->size);
}

// rest = in - B out
static void find_rest(Separable *separable, int step, bool transposed, const double *in, const double *out) {
    size_t count = (size_t)grid_step_rows(separable->grid, step).count * separable->grid->size;
    jacobian_apply(separable->jacobian, step, transposed, out, separable->tensors[0], separable->rest);
    for (size_t i = 0; i < count; i++)
        separable->rest[i] = in[i] - separable->rest[i];
}

// The same at the fixed values alone, when those are zero and `rest` still holds `in`.
static void find_rest_at_rim(Separable *separable, size_t count, bool transposed, const double *out) {
    double *product = separable->tensors[0];
    vector_zero(count, product);
    for (size_t row = 0; row < count; row += separable->grid->size)
        (transposed ? sparse_apply_transposed : sparse_apply)(&separable->rims[transposed], out + row, 1,
                                                              product + row);
    vector_add(count, -1, product, separable->rest);
}

// The conditions first, then the free values, then the slopes. Transposing swaps each link's flux and value.
void separable_solve(Separable *separable, int step, bool transposed, const double *in, double *out) {
    size_t size = separable->grid->size, count = grid_step_rows(separable->grid, step).count * size;
    const Link *links = separable->links, *end = links + separable->link_count;
    bool driven = false, fixed = false;
    vector_zero(count, out);
    for (const Link *link = links; link != end; link++) {
        double divisor = !link->of->fixes_value ? link->slope : transposed ? link->flux : link->value;
        for (size_t row = 0; row < count; row += size) {
            out[row + (link->of->fixes_value ? link->node : link->column)] = in[row + link->column] / divisor;
            driven |= in[row + link->column] != 0;
        }
        fixed |= link->of->fixes_value;
    }
    if (driven)
        find_rest(separable, step, transposed, in, out);
    else
        vector_copy(count, in, separable->rest);
    for (int state = 0; state < separable->grid->form->problem->state_count; state++)
        solve_state(separable, state, step, transposed, out);
    for (const Link *link = links; link != end; link++)
        for (size_t row = 0; row < count && !link->of->fixes_value; row += size)
            out[row + link->column] =
                (in[row + link->column] - (transposed ? link->flux : link->value) * out[row + link->node]) /
                link->slope;
    if (fixed && driven)
        find_rest(separable, step, transposed, in, out);
    else if (fixed)
        find_rest_at_rim(separable, count, transposed, out);
    for (const Link *link = links; link != end; link++)
        for (size_t row = 0; row < count && link->of->fixes_value; row += size)
            out[row + link->column] =
                separable->rest[row + link->node] / (transposed ? link->value : link->flux);
}
