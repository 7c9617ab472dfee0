#include "pinn/corners.h"

#include "base/assume.h"
#include "formula/calculus.h"
#include "pinn/gauge.h"

// Two conditions of a field on different coordinates, of which the first gives its value.
typedef struct {
    int relations[2], coordinates[2], sides[2];
    const Expr *value;
    bool jumps; // the second gives its value too
} Corner;

// The value that a condition gives its field, or null if it holds a derivative of it or is not linear in it.
static const Expr *given_value(Arena *arena, const Problem *problem, const Relation *relation) {
    const Expr *formula = relation->parts[0].formula;
    ExprList fields = expr_find(arena, &formula, 1, EXPR_FIELD);
    for (int k = 0; k < fields.count; k++)
        if (fields.items[k]->index == relation->field && orders_total(fields.items[k]->orders))
            return nullptr;
    const Expr *field = expr_field(problem->pool, relation->field, (Orders){0});
    const Expr *slope = expr_partial(problem->pool, formula, field);
    if (slope->uses & USES_FIELD || expr_is_zero(slope))
        return nullptr;
    const Expr **zero = NEW(arena, const Expr *, problem->field_count);
    zero[relation->field] = expr_number(problem->pool, 0);
    const Expr *rest = expr_substitute_fields(problem->pool, formula, zero, problem->coordinates_of);
    return expr_neg(problem->pool, expr_div(problem->pool, rest, slope));
}

static Corner *list_corners(Arena *arena, const System *system, int field, int *count) {
    const Problem *problem = system->problem;
    Corner *corners = nullptr;
    for (int a = 0; a < system->relation_count; a++)
        for (int b = 0; system->relations[a].field == field && b < system->relation_count; b++) {
            Corner corner = {.relations = {a, b}};
            for (int k = 0; k < 2; k++)
                corner.coordinates[k] =
                    relation_face(problem, &system->relations[corner.relations[k]], &corner.sides[k]);
            if (system->relations[b].field != field || corner.coordinates[0] < 0 ||
                corner.coordinates[1] < 0 || corner.coordinates[0] == corner.coordinates[1])
                continue;
            corner.value = given_value(arena, problem, &system->relations[a]);
            corner.jumps = given_value(arena, problem, &system->relations[b]) != nullptr;
            if (corner.value && (a < b || !corner.jumps))
                PUSH(arena, corners, *count, corner);
        }
    return corners;
}

// How far the first condition's value misses the second at the corner, as a part of the field's size. With
// `spread`, other fields in them take all values of their scales; without, such a corner gives NaN.
static double mismatch(Arena *arena, const System *system, const Corner *corner, const Scale *scales,
                       const double *unknowns, bool spread, Place *place) {
    const Problem *problem = system->problem;
    const Relation *second = &system->relations[corner->relations[1]];
    *place = second->parts[0].place;
    place->fixed |= 1U << corner->coordinates[0];
    place->at[corner->coordinates[0]] =
        system->relations[corner->relations[0]].parts[0].place.at[corner->coordinates[0]];
    if (second->part_count > 1 || system->relations[corner->relations[0]].part_count > 1)
        return spread ? 1 : NAN; // a point source, whose strength is yet to be found
    const Expr **values = NEW(arena, const Expr *, problem->field_count);
    values[second->field] = corner->value;
    const Expr *miss =
        expr_substitute_fields(problem->pool, second->parts[0].formula, values, problem->coordinates_of);
    if (!spread && miss->uses & USES_FIELD)
        return NAN;
    double size =
        gauge_read(gauge_create_placed(arena, problem, place, miss, false), scales, unknowns, true).magnitude;
    Reading own = gauge_read(gauge_create(arena, problem, second), scales, unknowns, true);
    return size / (own.response[second->field] * scales[second->field].size);
}

// Or null, for a control.
static const Relation *equation_of(const System *system, int field) {
    for (const Relation *relation = system->relations; relation < system->relations + system->relation_count;
         relation++)
        if (relation->field == field && relation->kind == RELATION_EQUATION)
            return relation;
    return nullptr;
}

static const Expr *distance_from(const Problem *problem, int coordinate, int side) {
    const Input *input = &problem->inputs[coordinate];
    const Expr *from_end = expr_sub(problem->pool, expr_input(problem->pool, coordinate),
                                    expr_number(problem->pool, side ? input->high : input->low));
    return expr_scale(problem->pool, (side ? -1 : 1) / (input->high - input->low), from_end);
}

// In the equation's own measure: x² goes as t, and the faster coordinate is stretched by the ratio of their
// terms.
static const Expr *squared_distance(const Problem *problem, const Corner *corner, const Reading *equation,
                                    double *widths) {
    const Expr *sum = expr_number(problem->pool, 0);
    for (int k = 0; k < 2; k++) {
        int c = corner->coordinates[k];
        double ratio = equation->own_along[corner->coordinates[1 - k]] / equation->own_along[c];
        if (!(ratio > 0 && isfinite(ratio)))
            return nullptr;
        widths[k] = pow(fmax(1, ratio), c == problem->time ? -1 : -0.5);
        const Expr *distance = distance_from(problem, c, corner->sides[k]);
        sum = expr_add(problem->pool, sum,
                       expr_scale(problem->pool, fmax(1, ratio),
                                  c == problem->time ? distance : expr_pow(problem->pool, distance, 2)));
    }
    return sum;
}

// Of the squared distance. A jump needs more than 1/4 in time and 1/2 in space for the loss to be finite;
// from 3/4 and 1 on, a source could hide in the corner.
static double weight_power(const Problem *problem, const Corner *corner) {
    bool in_time = corner->coordinates[0] == problem->time || corner->coordinates[1] == problem->time;
    return corner->jumps && !in_time ? 0.75 : 0.5;
}

const Expr *corner_weight(Arena *arena, const System *system, const Ansatz *ansatz, int field,
                          const Scale *scales, const double *unknowns) {
    const Problem *problem = system->problem;
    Arena *scratch = arena_create(arena);
    const Relation *own = equation_of(system, field);
    Reading equation =
        own ? gauge_read(gauge_create(scratch, problem, own), scales, unknowns, true) : (Reading){0};
    int count = 0;
    const Corner *corners = list_corners(scratch, system, field, &count);
    const Expr *nearest = expr_number(problem->pool, 1);
    for (const Corner *corner = corners; corner < corners + count; corner++) {
        Place place;
        if (ansatz->built_in[corner->relations[0]] && ansatz->built_in[corner->relations[1]])
            continue;
        double widths[2];
        const Expr *squared = squared_distance(problem, corner, &equation, widths);
        if (!squared || !(mismatch(scratch, system, corner, scales, unknowns, true, &place) > 1e-6))
            continue;
        nearest = expr_binary(
            problem->pool, EXPR_MIN, nearest,
            expr_pow(problem->pool, expr_scale(problem->pool, 2, squared), weight_power(problem, corner)));
        for (int k = 0; k < 2; k++)
            ansatz->plans[field].layers[corner->sides[k]][corner->coordinates[k]] = widths[k];
        ansatz->plans[field].squared_axes = problem->time >= 0 ? 1U << problem->time : 0;
    }
    arena_free(scratch);
    return nearest;
}

typedef struct {
    const Problem *problem;
    const Corner *corner;
    const Scale *scales;
    const double *unknowns;
    int state;
    const Expr *value; // of the state
} AtCorner;

static const Expr *leaf_at_corner(void *context, const Expr *node) {
    const AtCorner *at = context;
    ExprPool *pool = at->problem->pool;
    for (int k = 0; k < 2 && node->kind == EXPR_INPUT; k++)
        if (node->index == at->corner->coordinates[k]) {
            const Input *input = &at->problem->inputs[node->index];
            return expr_number(pool, at->corner->sides[k] ? input->high : input->low);
        }
    if (node->kind == EXPR_SCALAR)
        return expr_number(pool, at->unknowns[node->index]);
    if (node->kind != EXPR_FIELD)
        return nullptr;
    return orders_total(node->orders) ? expr_number(pool, 0)
           : node->index == at->state ? at->value
                                      : expr_number(pool, at->scales[node->index].offset);
}

static const Expr *coefficient_at_corner(AtCorner *at, const Expr *equation, int coordinate, int order) {
    ASSUME(coordinate >= 0);
    ExprPool *pool = at->problem->pool;
    return expr_rewrite(pool,
                        expr_partial(pool, equation, expr_field_along(pool, at->state, coordinate, order)),
                        leaf_at_corner, at);
}

// 0 on the face of the corner's first condition and 1 on its second's, and a solution of the equation's
// leading terms as they stand at the corner: erfc(x / sqrt(4 a t)) after a start, the angle in a steady
// problem. Null if they do not diffuse.
static const Expr *unit_step(Arena *arena, const Expr *equation, AtCorner *at, const Place *place) {
    const Problem *problem = at->problem;
    ExprPool *pool = problem->pool;
    const Expr *distances[2], *coefficients[2];
    int start = at->corner->coordinates[1] == problem->time, wall = 1 - start;
    for (int k = 0; k < 2; k++) {
        int c = at->corner->coordinates[k];
        const Expr *distance = distance_from(problem, c, at->corner->sides[k]);
        distances[k] = expr_scale(
            pool, problem->inputs[c].high - problem->inputs[c].low,
            k == wall && problem->time >= 0 ? distance : expr_clip(pool, distance, 1e-30, INFINITY));
        coefficients[k] = coefficient_at_corner(at, equation, c, c == problem->time ? 1 : 2);
    }
    const Expr *ratio = expr_scale(pool, problem->time >= 0 ? -1 : 1,
                                   expr_div(pool, coefficients[wall], coefficients[start]));
    Reading reading =
        gauge_read(gauge_create_placed(arena, problem, place, ratio, false), at->scales, at->unknowns, false);
    if (!(reading.mean > 0 && reading.mean == reading.magnitude))
        return nullptr;
    if (problem->time < 0) {
        const Expr *stretched = expr_mul(pool, expr_unary(pool, EXPR_SQRT, ratio), distances[0]);
        return expr_scale(pool, 2 / M_PI,
                          expr_unary(pool, EXPR_ATAN, expr_div(pool, stretched, distances[1])));
    }
    const Expr *reach =
        expr_unary(pool, EXPR_SQRT, expr_scale(pool, 4, expr_mul(pool, ratio, distances[start])));
    const Expr *step = expr_unary(pool, EXPR_ERFC, expr_div(pool, distances[wall], reach));
    return wall == 1 ? step : expr_neg(pool, step); // less 1, so that it vanishes at the start
}

// The step between two values that meet at a corner, or null if the corner is not of that kind.
static const Expr *diffusing_step(Arena *arena, const System *system, const Expr *equation, AtCorner at) {
    const Problem *problem = system->problem;
    ExprPool *pool = problem->pool;
    const Corner *corner = at.corner;
    ASSUME(corner->coordinates[0] >= 0 && corner->coordinates[1] >= 0);
    bool after_start = false;
    for (int k = 0; k < 2; k++)
        after_start |= corner->coordinates[k] == problem->time && corner->sides[k] == 0;
    Place place;
    if (!corner->jumps || (problem->time >= 0 && !after_start) ||
        !(mismatch(arena, system, corner, at.scales, at.unknowns, false, &place) > 1e-6))
        return nullptr;
    const Expr *values[2] = {corner->value,
                             given_value(arena, problem, &system->relations[corner->relations[1]])};
    for (int k = 0; k < 2; k++)
        values[k] = expr_rewrite(pool, values[k], leaf_at_corner, &at);
    at.value = expr_scale(pool, 0.5, expr_add(pool, values[0], values[1]));
    const Expr *step = unit_step(arena, equation, &at, &place);
    return step ? expr_mul(pool, expr_sub(pool, values[1], values[0]), step) : nullptr;
}

const Expr *corner_solution(Arena *arena, const System *system, int state, const Scale *scales,
                            const double *unknowns) {
    const Problem *problem = system->problem;
    const Relation *equation = equation_of(system, state);
    const Expr *sum = expr_number(problem->pool, 0);
    int count = 0;
    const Corner *corners = list_corners(arena, system, state, &count);
    for (const Corner *corner = corners; corner < corners + count; corner++) {
        const Expr *step = diffusing_step(arena, system, equation->parts[0].formula,
                                          (AtCorner){problem, corner, scales, unknowns, state, nullptr});
        sum = step ? expr_add(problem->pool, sum, step) : sum;
    }
    return sum;
}

void corners_report(Arena *arena, const System *system, const Scale *scales, const double *unknowns,
                    Run *run) {
    const Problem *problem = system->problem;
    Arena *scratch = arena_create(arena);
    for (int s = 0; s < problem->state_count; s++) {
        int count = 0;
        const Corner *corners = list_corners(scratch, system, s, &count);
        for (const Corner *corner = corners; corner < corners + count; corner++) {
            Place place;
            if (mismatch(scratch, system, corner, scales, unknowns, false, &place) > 1e-6)
                run_note(run, "the conditions on %s disagree at %s, so %s is steep near that corner",
                         problem->field_names[s], place_print(scratch, problem, &place),
                         problem->field_names[s]);
        }
    }
    arena_free(scratch);
}
