#include "weak/basis.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

#include "weak/orthogonal.h"

enum { GAUSS_NODES = 6 };
// A unit's slope times its cell's width. Flatter units fit smooth fields better, and are nearer to dependent.
constexpr double STEEPNESS = 0.45;
// Mixes of the units that are smaller than this part of the largest are mostly rounding.
constexpr double LEAST_SINGULAR_VALUE = 1e-8;

static void add_gauss_panel(Arena *arena, AxisNodes *nodes, Cell cell) {
    static const double places[GAUSS_NODES] = {-0.9324695142031520, -0.6612093864662645, -0.2386191860831969,
                                               0.2386191860831969,  0.6612093864662645,  0.9324695142031520};
    static const double weights[GAUSS_NODES] = {0.1713244923791703, 0.3607615730481386, 0.4679139345726910,
                                                0.4679139345726910, 0.3607615730481386, 0.1713244923791703};
    double half = cell_width(&cell) / 2;
    for (int k = 0; k < GAUSS_NODES; k++)
        PUSH(arena, nodes->nodes, nodes->count,
             (Node){cell.from + half * (1 + places[k]), cell.segment, half * weights[k]});
}

static bool is_segment_end(Cells cells, int k, int side) {
    int next = side ? k + 1 : k - 1;
    return next < 0 || next == cells.count || cells.items[next].segment != cells.items[k].segment;
}

// Like polynomials, orthonormal functions vary fastest at the ends, so a cell there gets two panels.
AxisNodes basis_nodes(Arena *arena, Cells cells) {
    AxisNodes nodes = {};
    for (int k = 0; k < cells.count; k++) {
        Cell cell = cells.items[k];
        if (is_segment_end(cells, k, 0) || is_segment_end(cells, k, 1)) {
            double split = cell.from + cell_width(&cell) * (is_segment_end(cells, k, 0) ? 0.25 : 0.75);
            add_gauss_panel(arena, &nodes, (Cell){cell.from, split, cell.segment});
            cell.from = split;
        }
        add_gauss_panel(arena, &nodes, cell);
    }
    nodes.quadrature_count = nodes.count;
    for (int k = 0; k < cells.count; k++)
        for (int side = 0; side < 2; side++)
            if (is_segment_end(cells, k, side)) {
                Cell cell = cells.items[k];
                PUSH(arena, nodes.nodes, nodes.count, (Node){side ? cell.to : cell.from, cell.segment, 0});
            }
    return nodes;
}

// [order][node][basis_count]
static double *unmixed_table(Arena *arena, const Factor *factor, const Axis *axis, const Node *nodes,
                             int count) {
    size_t width = factor->basis_count;
    double *tables = NEW(arena, double, ORDER_COUNT * count * width);
    double *ends = NEW(arena, double, 6 * width), *table = NEW(arena, double, ORDER_COUNT * 3 * width);
    for (size_t i = 0; i < (size_t)count; i++) {
        factor_basis(factor, axis, nullptr, ends, nodes[i].at, nodes[i].segment, table);
        for (size_t order = 0; order < ORDER_COUNT; order++)
            memcpy(tables + (order * count + i) * width, table + order * 3 * width, width * sizeof(double));
    }
    return tables;
}

// One in the middle of each cell, and one more beyond each end of a segment.
static void place_units(Arena *arena, const Axis *axis, Cells cells, Factor *factor) {
    for (int k = 0; k < cells.count; k++) {
        Cell cell = cells.items[k];
        double low = axis->cuts[cell.segment], half = (axis->cuts[cell.segment + 1] - low) / 2;
        double width = cell_width(&cell), slope = STEEPNESS * half / width;
        for (int away = -is_segment_end(cells, k, 0); away <= is_segment_end(cells, k, 1); away++) {
            double ramp = (cell.from + (away + 0.5) * width - low) / half - 1;
            PUSH(arena, factor->units, factor->unit_count, (Unit){slope, -slope * ramp, cell.segment});
        }
    }
}

// Keeps the mixes that have the same value at both ends, by a reflection that turns their difference into the
// last function.
static void wrap_around(Arena *arena, const Axis *axis, Basis *basis) {
    int size = basis->size, width = basis->factor.basis_count;
    double *ends =
        unmixed_table(arena, &basis->factor, axis, (Node[]){{}, {1, .segment = axis->segment_count - 1}}, 2);
    double *gap = NEW(arena, double, size), *work = NEW(arena, double, width);
    cblas_daxpy(width, -1, ends + width, 1, ends, 1);
    cblas_dgemv(CblasRowMajor, CblasNoTrans, size, width, 1, basis->factor.mix, width, ends, 1, 0, gap, 1);
    gap[size - 1] += copysign(cblas_dnrm2(size, gap, 1), gap[size - 1]);
    LAPACKE_dlarfx_work(LAPACK_COL_MAJOR, 'R', width, size, gap, 2 / cblas_ddot(size, gap, 1, gap, 1),
                        basis->factor.mix, width, work);
    basis->size--;
}

// The mixes are chosen with each node counting alike, so that narrow units are not lost, and then weighted.
Basis basis_create(Arena *arena, const Axis *axis, bool wraps, Cells cells, BasisKind kind,
                   const AxisNodes *nodes) {
    if (kind == BASIS_CONSTANT)
        return (Basis){
            1,
            {.constant = true, .basis_count = LANES, .mix = COPY(arena, double, (double[LANES]){1}, LANES)}};
    Basis basis = {.factor.may_jump = kind == BASIS_JUMPING};
    Factor *factor = &basis.factor;
    place_units(arena, axis, cells, factor);
    int width = factor->basis_count = factor_basis_count(factor, axis), count = nodes->quadrature_count;
    Arena *scratch = arena_create(arena);
    double *values = unmixed_table(scratch, factor, axis, nodes->nodes, count);
    double *by_nodes = NEW(scratch, double, (size_t)width *width),
           *by_weights = NEW(scratch, double, (size_t)width *width);
    int size = orthonormal_mixes(scratch, count, (Columns){width, values}, LEAST_SINGULAR_VALUE, by_nodes);
    double *mixed = NEW(scratch, double, (size_t)count *size);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, count, size, width, 1, values, width, by_nodes,
                width, 0, mixed, size);
    for (int i = 0; i < count; i++)
        cblas_dscal(size, sqrt(nodes->nodes[i].weight), mixed + (size_t)i * size, 1);
    basis.size = orthonormal_mixes(scratch, count, (Columns){size, mixed}, 0, by_weights);
    factor->mix = NEW(arena, double, (size_t)size *width);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, size, width, size, 1, by_weights, size, by_nodes,
                width, 0, factor->mix, width);
    if (wraps && kind == BASIS_CONTINUOUS)
        wrap_around(scratch, axis, &basis);
    arena_free(scratch);
    return basis;
}

Rule rule_create(Arena *arena, const Axis *axis, Cells cells, const Basis *bases, const Node *nodes,
                 int count) {
    Rule rule = {count, nodes, .cells = NEW(arena, const Cell *, count)};
    for (int i = 0; cells.count && i < count; i++)
        rule.cells[i] = cell_of(cells, nodes[i]);
    Arena *scratch = arena_create(arena);
    for (BasisKind kind = 0; kind < BASIS_KINDS; kind++) {
        const Factor *factor = &bases[kind].factor;
        int size = bases[kind].size, width = factor->basis_count;
        if (!size)
            continue;
        if (basis_is_shared(bases, kind)) {
            memcpy(rule.tables[kind], rule.tables[BASIS_CONTINUOUS], sizeof rule.tables[kind]);
            continue;
        }
        double *tables = NEW(arena, double, (size_t)ORDER_COUNT * count * size);
        if (factor->constant)
            for (int i = 0; i < count; i++)
                tables[i] = 1;
        else
            cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, ORDER_COUNT * count, size, width, 1,
                        unmixed_table(scratch, factor, axis, nodes, count), width, factor->mix, width, 0,
                        tables, size);
        for (size_t order = 0; order < ORDER_COUNT; order++)
            rule.tables[kind][order] = tables + order * count * size;
    }
    arena_free(scratch);
    return rule;
}

// The fit weighs a node by its cell's width too, so that a narrow unit's steep slope stays where it is.
void rule_add_ripple(Arena *arena, const Basis *bases, int count, Rule *rule) {
    Arena *scratch = arena_create(arena);
    int size = bases[BASIS_JUMPING].size;
    double *frame = COPY(scratch, double, rule->tables[BASIS_JUMPING][0], (size_t)count *size);
    double *ripple = COPY(arena, double, rule->tables[BASIS_JUMPING][1], (size_t)count *size);
    double *roots = NEW(scratch, double, count);
    for (int i = 0; i < count; i++) {
        roots[i] = sqrt(cell_width(rule->cells[i]) * rule->nodes[i].weight);
        cblas_dscal(size, roots[i], frame + (size_t)i * size, 1);
        cblas_dscal(size, roots[i], ripple + (size_t)i * size, 1);
    }
    remove_span(scratch, count, (Columns){size, frame}, (Columns){size, ripple});
    for (int i = 0; i < count; i++)
        cblas_dscal(size, 1 / roots[i], ripple + (size_t)i * size, 1);
    rule->tables[BASIS_JUMPING][RIPPLE_ORDER] = ripple;
    arena_free(scratch);
}

void rule_add_jump(Arena *arena, const Axis *axis, Cells cells, const Basis *bases, Rule *rule) {
    int size = bases[BASIS_JUMPING].size;
    Rule below =
        rule_create(arena, axis, cells, bases, &(Node){rule->nodes->at, rule->nodes->segment - 1, 1}, 1);
    double *jumps = COPY(arena, double, rule->tables[BASIS_JUMPING][0], size);
    cblas_daxpy(size, -1, below.tables[BASIS_JUMPING][0], 1, jumps, 1);
    rule->tables[BASIS_JUMPING][JUMP_ORDER] = jumps;
}
