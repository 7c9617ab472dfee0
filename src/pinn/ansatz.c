#include "pinn/ansatz.h"

#include "formula/calculus.h"
#include "pinn/corners.h"
#include "pinn/gauge.h"

uint32_t parameter_axes(const Problem *problem) {
    return (1U << problem->input_count) - (1U << problem->coordinate_count);
}

int relation_face(const Problem *problem, const Relation *relation, int *side) {
    const Place *place = &relation->parts[0].place;
    if (relation->kind != RELATION_CONDITION || (relation->part_count != 1 && !relation->parts[1].factor) ||
        __builtin_popcount(place->fixed) != 1)
        return -1;
    int coordinate = __builtin_ctz(place->fixed);
    *side = place->at[coordinate] == problem->inputs[coordinate].high;
    return coordinate;
}

const Expr *ansatz_apply(const Problem *problem, const Expr *const *fields, const Expr *formula) {
    const Expr *expanded = expr_expand_diffs(problem->pool, formula, problem->coordinates_of);
    return expr_substitute_fields(problem->pool, expanded, fields, problem->coordinates_of);
}

static const Expr *with_field_zero(Arena *arena, const Problem *problem, const Expr *formula, int field) {
    const Expr **formulas = NEW(arena, const Expr *, problem->field_count);
    formulas[field] = expr_number(problem->pool, 0);
    return expr_substitute_fields(problem->pool, formula, formulas, problem->coordinates_of);
}

// An adjoint is zero if nothing drives it: zero meets all its relations, and they include one at the end of
// time.
static bool adjoint_vanishes(Arena *arena, const System *system, int field) {
    const Problem *problem = system->problem;
    int ends = 0, side;
    for (const Relation *relation = system->relations; relation < system->relations + system->relation_count;
         relation++) {
        if (relation->field != field)
            continue;
        for (int k = 0; k < relation->part_count; k++)
            if (!expr_is_zero(with_field_zero(arena, problem, relation->parts[k].formula, field)))
                return false;
        ends += problem->time >= 0 && relation_face(problem, relation, &side) == problem->time && side == 1;
    }
    return ends > 0;
}

// Whether the condition says just that its field equals its offset.
static bool fixes_offset(Arena *arena, const Problem *problem, const Relation *relation, const Scale *scales,
                         const double *unknowns) {
    const Expr *formula = relation->parts[0].formula;
    ExprList fields = expr_find(arena, &formula, 1, EXPR_FIELD);
    if (relation->part_count > 1 || formula->uses & USES_SCALAR || fields.count != 1 ||
        fields.items[0]->index != relation->field || orders_total(fields.items[0]->orders))
        return false;
    const Expr *slope = expr_partial(problem->pool, formula, fields.items[0]);
    const Expr *data = with_field_zero(arena, problem, formula, relation->field);
    if ((slope->uses | data->uses) != 0)
        return false;
    Reading reading = gauge_read(gauge_create(arena, problem, relation), scales, unknowns, false);
    return reading.own_slope != 0 &&
           reading.magnitude <= 1e-13 * fabs(reading.own_slope * scales[relation->field].offset);
}

// Where the gradient is a u + b, at the control's own point, with a > 0 given and b free of controls and
// derivatives, the control is clip(-b/a). That has the exact kinks, and needs no network.
static const Expr *solved_control(Arena *arena, const Problem *problem, const Relation *relation,
                                  const Scale *scales, const double *unknowns) {
    const Part *part = relation->parts;
    if (relation->part_count != 1 || part->place.fixed || part->integrated)
        return nullptr;
    ExprList fields = expr_find(arena, &part->formula, 1, EXPR_FIELD);
    for (int k = 0; k < fields.count; k++) {
        int index = fields.items[k]->index;
        bool other_control = index != relation->field && index >= problem->state_count &&
                             index < problem_adjoint_field(problem, 0);
        if (other_control || orders_total(fields.items[k]->orders))
            return nullptr;
    }
    const Expr *price =
        expr_partial(problem->pool, part->formula, expr_field(problem->pool, relation->field, (Orders){0}));
    if (price->uses & USES_FIELD || expr_find(arena, &price, 1, EXPR_IF).count)
        return nullptr;
    Gauge *gauge = gauge_create_placed(arena, problem, &part->place, price, false);
    Reading reading = gauge_read(gauge, scales, unknowns, false);
    if (!(reading.mean > 0 && reading.mean == reading.magnitude))
        return nullptr;
    const Expr *rest = with_field_zero(arena, problem, part->formula, relation->field);
    return expr_div(problem->pool, expr_neg(problem->pool, rest), price);
}

static void plan_field(Arena *arena, const System *system, const Scale *scales, int f, Ansatz *ansatz) {
    const Problem *problem = system->problem;
    ExprPool *pool = problem->pool;
    int c = f - problem->state_count;
    bool is_control = c >= 0 && c < problem->control_count;
    ansatz->learned[f] = c < problem->control_count || !adjoint_vanishes(arena, system, f);
    ansatz->plans[f] =
        (FieldPlan){.axes = problem->coordinates_of[f] | parameter_axes(problem), .may_jump = is_control};
    const Expr *offset = is_control && problem->controls[c].guess ? problem->controls[c].guess
                                                                  : expr_number(pool, scales[f].offset);
    ansatz->unclipped[f] =
        expr_add(pool, offset, expr_scale(pool, scales[f].size, expr_field(pool, f, (Orders){0})));
    // Without a cost there is nothing to choose a control by.
    if (is_control && !problem->cost_count) {
        const Expr *guess = problem->controls[c].guess;
        ansatz->unclipped[f] = guess ? guess : expr_number(pool, 0);
        ansatz->learned[f] = false;
    } else if (!ansatz->learned[f]) {
        ansatz->unclipped[f] = expr_number(pool, 0);
    }
    ansatz->fields[f] = ansatz->unclipped[f];
}

Ansatz ansatz_create(Arena *arena, const System *system, const Scale *scales, const double *unknowns) {
    const Problem *problem = system->problem;
    int count = problem->field_count;
    Ansatz ansatz = {NEW(arena, const Expr *, count), NEW(arena, const Expr *, count),
                     NEW(arena, bool, count), NEW(arena, FieldPlan, count),
                     NEW(arena, bool, system->relation_count)};
    Arena *scratch = arena_create(arena);
    for (int f = 0; f < count; f++)
        plan_field(scratch, system, scales, f, &ansatz);
    bool *has_step = NEW(scratch, bool, count);
    for (int s = 0; s < problem->state_count; s++) {
        const Expr *step = corner_solution(scratch, system, s, scales, unknowns);
        ansatz.fields[s] = ansatz.unclipped[s] = expr_add(problem->pool, ansatz.fields[s], step);
        has_step[s] = !expr_is_zero(step);
    }
    for (int r = 0; r < system->relation_count; r++) {
        const Relation *relation = &system->relations[r];
        int f = relation->field, side, face = relation_face(problem, relation, &side);
        const Expr *solved = relation->kind == RELATION_STATIONARITY
                                 ? solved_control(scratch, problem, relation, scales, unknowns)
                                 : nullptr;
        if (solved) {
            ansatz.unclipped[f] = ansatz_apply(problem, ansatz.fields, solved);
            ansatz.learned[f] = false;
        }
        bool may_pin = face >= 0 && (!has_step[f] || (face == problem->time && side == 0));
        bool pinned = may_pin && fixes_offset(scratch, problem, relation, scales, unknowns);
        if (pinned)
            ansatz.plans[f].pinned[side] |= 1U << face;
        ansatz.built_in[r] = pinned || !ansatz.learned[f];
    }
    for (int c = 0; c < problem->control_count; c++) {
        int f = problem_control_field(problem, c);
        ansatz.fields[f] =
            expr_clip(problem->pool, ansatz.unclipped[f], problem->controls[c].min, problem->controls[c].max);
    }
    arena_free(scratch);
    return ansatz;
}
