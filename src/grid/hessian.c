#include "grid/hessian.h"

#include <math.h>

#include "grid/vector.h"

Hessian *hessian_create(Arena *arena, const Grid *grid) {
    Hessian *hessian = NEW(arena, Hessian, 1);
    *hessian = (Hessian){grid, .seconds = NEW(arena, double *, grid->form->term_count)};
    size_t room = grid->most_lanes;
    for (int i = 0; i < grid->form->term_count; i++) {
        const Term *term = &grid->form->terms[i];
        hessian->seconds[i] = NEW(arena, double, term->pair_count *piece_size(&grid->pieces[i]));
        room = larger(room, (size_t)term->jet_count * term->jet_count);
    }
    hessian->work = NEW(arena, double, room);
    return hessian;
}

// What multiplies the formula in the Lagrangian, at each point of a cost or an equation.
static void weigh_points(const Grid *grid, const Piece *piece, Span rows, const double *multipliers,
                         double *weights) {
    size_t count = piece->point_count;
    vector_zero(rows.count * count, weights);
    for (int i = 0; i < rows.count; i++)
        if (piece->term->kind == TERM_COST)
            vector_add(count, piece_duration(grid, piece, rows.first + i), piece->weights,
                       weights + i * count);
        else
            sparse_apply_transposed(&piece->test, multipliers + (size_t)(rows.first + i) * grid->size, 1,
                                    weights + i * count);
}

// weight × (ν g_ab + stiffness g_a g_b)
static void weigh_constraint(const Constraints *constraints, const ConstraintSet *set, double *seconds) {
    const Term *term = set->piece->term;
    for (int pair = 0; pair < term->pair_count; pair++, seconds += set->count) {
        const double *first = set->partials + term->pairs[pair].a * set->count;
        const double *second = set->partials + term->pairs[pair].b * set->count;
        for (size_t i = 0, at = set->first; i < set->count; i++, at++)
            seconds[i] = constraints->weights[at] *
                         (constraints->duals[at] * seconds[i] +
                          constraint_stiffness(constraints, set, at) * first[i] * second[i]);
    }
}

void hessian_update(Hessian *hessian, const double *values, const double *multipliers,
                    const Constraints *constraints) {
    const Grid *grid = hessian->grid;
    for (int i = 0; i < grid->form->term_count; i++) {
        const Piece *piece = &grid->pieces[i];
        bool weighed = !term_is_constraint(piece->term);
        for (int step = 0; piece->term->pair_count && step < grid->step_count; step++) {
            Span rows = piece_rows(grid, piece, step);
            size_t total = piece_run(grid, piece, piece->term->curvature, values, step);
            if (weighed)
                weigh_points(grid, piece, rows, multipliers, hessian->work);
            for (int pair = 0; total && pair < piece->term->pair_count; pair++) {
                double *seconds =
                    hessian->seconds[i] + pair * piece_size(piece) + piece_offset(piece, rows.first);
                vector_copy(total, grid->results + pair * total, seconds);
                if (weighed)
                    vector_multiply(total, hessian->work, seconds);
            }
        }
    }
    for (const ConstraintSet *set = constraints->sets; set != constraints->sets + constraints->set_count;
         set++)
        weigh_constraint(constraints, set, hessian->seconds[set->piece - grid->pieces]);
}

void hessian_apply_step(const Hessian *hessian, const Window *in, double *points, const Window *out) {
    const Grid *grid = hessian->grid;
    for (int i = 0; i < grid->form->term_count; i++) {
        const Piece *piece = &grid->pieces[i];
        Span rows = piece_rows(grid, piece, in->step);
        size_t total = (size_t)rows.count * piece->point_count;
        for (int pair = 0; total && pair < piece->term->pair_count; pair++) {
            const double *seconds =
                hessian->seconds[i] + pair * piece_size(piece) + piece_offset(piece, rows.first);
            int jets[] = {piece->term->pairs[pair].a, piece->term->pairs[pair].b};
            for (int way = 0; way <= (jets[0] != jets[1]); way++) {
                piece_read_jet(grid, piece, jets[way], in, points);
                if (in->lanes == 1)
                    vector_multiply(total, seconds, points);
                for (size_t point = 0; in->lanes > 1 && point < total; point++)
                    vector_scale(in->lanes, seconds[point], points + point * in->lanes);
                piece_add_jet(grid, piece, jets[1 - way], points, out);
            }
        }
    }
}

void hessian_apply(const Hessian *hessian, const double *in, double *out) {
    for (int step = 0; step < hessian->grid->step_count; step++) {
        Window from = grid_window(hessian->grid, in, step), to = grid_window(hessian->grid, out, step);
        hessian_apply_step(hessian, &from, hessian->work, &to);
    }
}

void hessian_add_control_diagonal(const Hessian *hessian, double *values) {
    const Grid *grid = hessian->grid;
    for (int i = 0; i < grid->form->term_count; i++) {
        const Piece *piece = &grid->pieces[i];
        for (int pair = 0; pair < piece->term->pair_count; pair++) {
            int jet = piece->term->pairs[pair].a;
            const Sparse *stencils = &piece->stencils[jet];
            const double *seconds = hessian->seconds[i] + pair * piece_size(piece);
            if (jet != piece->term->pairs[pair].b ||
                piece->term->jets[jet]->index < grid->form->problem->state_count)
                continue;
            for (size_t row = piece->first_row; row < (size_t)piece->end_row; row++)
                for (int point = 0; point < piece->point_count; point++, seconds++)
                    for (int entry = stencils->starts[point]; entry < stencils->starts[point + 1]; entry++)
                        values[row * grid->width + stencils->columns[entry]] +=
                            *seconds * stencils->values[entry] * stencils->values[entry];
        }
    }
}

// By elimination, in the upper triangle. The diagonal is raised a little, so that rounding spares a perfect
// square.
static bool is_semidefinite(double *matrix, int size) {
    for (int k = 0; k < size; k++)
        matrix[k * size + k] *= 1 + 1e-9;
    for (int k = 0; k < size; k++) {
        const double *pivots = matrix + k * size;
        if (!(pivots[k] >= 0))
            return false;
        for (int i = k + 1; i < size; i++)
            for (int j = i; j < size && pivots[i] != 0; j++)
                matrix[i * size + j] -= pivots[i] * pivots[j] / pivots[k];
    }
    return true;
}

bool hessian_is_convex(const Hessian *hessian) {
    for (int i = 0; i < hessian->grid->form->term_count; i++) {
        const Term *term = &hessian->grid->form->terms[i];
        size_t size = piece_size(&hessian->grid->pieces[i]);
        for (size_t point = 0; term->pair_count && point < size; point++) {
            vector_zero((size_t)term->jet_count * term->jet_count, hessian->work);
            for (int pair = 0; pair < term->pair_count; pair++)
                hessian->work[term->pairs[pair].a * term->jet_count + term->pairs[pair].b] =
                    hessian->seconds[i][pair * size + point];
            if (!is_semidefinite(hessian->work, term->jet_count))
                return false;
        }
    }
    return true;
}
