#include "pinn/corners.h"

#include "formula/calculus.h"
#include "pinn/gauge.h"

// Two conditions of a field on different coordinates, of which the first gives its value.
typedef struct {
    int relations[2], coordinates[2], sides[2];
    const Expr *value;
    bool jumps; // the second gives its value too
} Corner;

// The value that a condition gives its field, or NULL if it holds a derivative of it or is not linear in it.
static const Expr *given_value(Arena *arena, const Problem *problem, const Relation *relation) {
    const Expr *formula = relation->parts[0].formula;
    ExprList fields = expr_find(arena, &formula, 1, EXPR_FIELD);
    for (int k = 0; k < fields.count; k++)
        if (fields.items[k]->index == relation->field && orders_total(fields.items[k]->orders))
            return NULL;
    const Expr *field = expr_field(problem->pool, relation->field, (Orders){0});
    const Expr *slope = expr_partial(problem->pool, formula, field);
    if (slope->uses & USES_FIELD || expr_is_zero(slope))
        return NULL;
    const Expr **zero = NEW(arena, const Expr *, problem->field_count);
    zero[relation->field] = expr_number(problem->pool, 0);
    const Expr *rest = expr_substitute_fields(problem->pool, formula, zero, problem->coordinates_of);
    return expr_neg(problem->pool, expr_div(problem->pool, rest, slope));
}

static Corner *list_corners(Arena *arena, const System *system, int field, int *count) {
    const Problem *problem = system->problem;
    Corner *corners = NULL;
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
            corner.jumps = given_value(arena, problem, &system->relations[b]) != NULL;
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
            return NULL;
        widths[k] = pow(fmax(1, ratio), c == problem->time ? -1 : -0.5);
        const Expr *distance = distance_from(problem, c, corner->sides[k]);
        sum = expr_add(problem->pool, sum,
                       expr_scale(problem->pool, fmax(1, ratio),
                                  c == problem->time ? distance : expr_pow(problem->pool, distance, 2)));
    }
    return sum;
}

const Expr *corner_weight(Arena *arena, const System *system, const Ansatz *ansatz, int field,
                          const Scale *scales, const double *unknowns) {
    const Problem *problem = system->problem;
    Arena *scratch = arena_create(arena);
    Reading equation = {0};
    for (const Relation *relation = system->relations; relation < system->relations + system->relation_count;
         relation++)
        if (relation->field == field && relation->kind == RELATION_EQUATION)
            equation = gauge_read(gauge_create(scratch, problem, relation), scales, unknowns, true);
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
            expr_pow(problem->pool, expr_scale(problem->pool, 2, squared), corner->jumps ? 0.75 : 0.5));
        for (int k = 0; k < 2; k++)
            ansatz->plans[field].layers[corner->sides[k]][corner->coordinates[k]] = widths[k];
        ansatz->plans[field].squared_axes = problem->time >= 0 ? 1U << problem->time : 0;
    }
    arena_free(scratch);
    return nearest;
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
