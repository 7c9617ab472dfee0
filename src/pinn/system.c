// docs/optimality-system.md gives the rule and its signs.
#include "pinn/system.h"

#include "base/text.h"
#include "formula/calculus.h"
#include "pinn/system_variation.h"

static void add_pointwise(Derivation *derivation, int field, const Expr *formula, Place place,
                          Origin origin) {
    const Problem *problem = derivation->problem;
    Arena *arena = derivation->arena;
    const char *name = problem->field_names[field];
    name = place.fixed ? text_format(arena, "%s at %s", name, place_print(arena, problem, &place))
                       : text_format(arena, "%s equation", name);
    Part part = {formula, place, 0, 0, nullptr};
    add_relation(derivation, (Relation){place.fixed ? RELATION_CONDITION : RELATION_EQUATION, field, name,
                                        problem->coordinates_of[0] & ~place.fixed, 1,
                                        COPY(arena, Part, &part, 1), origin});
}

static void add_state_relations(Derivation *derivation) {
    const Problem *problem = derivation->problem;
    ExprPool *pool = derivation->pool;
    for (int s = 0; s < problem->state_count; s++) {
        const Equation *equation = &problem->equations[s];
        add_pointwise(derivation, s, expanded(derivation, expr_sub(pool, equation->left, equation->right)),
                      (Place){0}, equation->origin);
    }
    for (const Condition *given = problem->conditions; given < problem->conditions + problem->condition_count;
         given++)
        add_pointwise(derivation, given->state,
                      expanded(derivation, expr_sub(pool, given->left, given->right)),
                      condition_place(problem, given), given->origin);
}

static void derive_inside(Derivation *derivation) {
    const Problem *problem = derivation->problem;
    Variation inside = {0};
    vary_costs(derivation, &inside, derivation->edges);
    for (int s = 0; s < problem->state_count; s++)
        vary(derivation, &inside,
             difference(derivation, problem->equations[s].right, problem->equations[s].left),
             bare_field(derivation, problem_adjoint_field(problem, s)), derivation->edges);
    for (int s = 0; s < problem->state_count; s++)
        for (const Varied *term = inside.terms; term < inside.terms + inside.count; term++)
            if (term->field == s)
                add_pointwise(derivation, problem_adjoint_field(problem, s),
                              tidied(derivation, term->coefficient), (Place){0},
                              problem->equations[s].origin);
    collect_controls(derivation, &inside);
}

bool is_point_source(Arena *arena, const Problem *problem, const Placed *cost) {
    ExprList fields = expr_find(arena, &cost->formula, 1, EXPR_FIELD);
    for (int k = 0; k < fields.count; k++)
        if (fields.items[k]->index < problem->state_count && place_is_on_axis(problem, &cost->place))
            return true;
    return __builtin_popcount(cost->place.fixed) > 1;
}

static void derive_axis(Derivation *derivation) {
    Variation axis = {.place.fixed = 1U << derivation->problem->radius};
    vary_costs(derivation, &axis, nullptr);
    collect_controls(derivation, &axis);
}

static void derive_faces(Derivation *derivation, int coordinate) {
    const Problem *problem = derivation->problem;
    const Input *input = &problem->inputs[coordinate];
    if (input->periodic)
        return;
    if (coordinate == problem->radius && problem->radial_power && input->low == 0)
        derive_axis(derivation);
    else
        derive_face(derivation, coordinate, 0);
    derive_face(derivation, coordinate, 1);
}

// The part of a place that the control varies across.
static Place own_part(const Control *control, Place place) {
    place.fixed &= control->of;
    return place;
}

// Sums the control's terms on one slice of its coordinates, each integrated over the coordinates that it
// lacks.
static void add_stationarity(Derivation *derivation, int index, Place slice) {
    const Problem *problem = derivation->problem;
    const Control *control = &problem->controls[index];
    Arena *arena = derivation->arena;
    bool is_weighted = problem->radius >= 0 && !(control->of >> problem->radius & 1);
    const Expr *weight = is_weighted ? problem_volume_weight(problem) : expr_number(derivation->pool, 1);
    Relation relation = {RELATION_STATIONARITY, problem_control_field(problem, index),
                         text_format(arena, "%s stationarity%s%s", control->name, slice.fixed ? " at " : "",
                                     slice.fixed ? place_print(arena, problem, &slice) : ""),
                         control->of & ~slice.fixed, .origin = control->origin};
    for (int i = 0; i < derivation->control_term_count; i++) {
        const ControlTerm *found = &derivation->control_terms[i];
        Place own = own_part(control, found->place);
        if (found->term.field != relation.field || found->term.order || !place_equal(&own, &slice))
            continue;
        PUSH(arena, relation.parts, relation.part_count,
             {tidied(derivation, expr_mul(derivation->pool, weight, found->term.coefficient)), found->place,
              problem->coordinates_of[0] & ~control->of & ~found->place.fixed, 0, nullptr});
    }
    add_relation(derivation, relation);
}

// A control that acts over all its coordinates has no value of its own on a mere slice of them.
static void derive_control(Derivation *derivation, int index) {
    const Problem *problem = derivation->problem;
    const Control *control = &problem->controls[index];
    Place *slices = nullptr;
    int count = 0;
    bool whole = false;
    const ControlTerm *sliced = nullptr;
    for (int i = 0; i < derivation->control_term_count; i++) {
        const ControlTerm *found = &derivation->control_terms[i];
        if (found->term.field != problem_control_field(problem, index))
            continue;
        Place slice = own_part(control, found->place);
        whole |= !slice.fixed;
        sliced = slice.fixed && found->written ? found : sliced;
        bool is_new = true;
        for (int k = 0; k < count; k++)
            is_new &= !place_equal(&slices[k], &slice);
        if (is_new)
            PUSH(derivation->arena, slices, count, slice);
    }
    if (whole && sliced)
        problem_fail(problem, *sliced->written,
                     "`%s` varies along `%s` and acts all along it, so its value at %s alone is not "
                     "determined; give that place a control of its own, or shorten `of`",
                     control->name, problem->inputs[__builtin_ctz(sliced->place.fixed & control->of)].name,
                     place_print(derivation->arena, problem, &sliced->place));
    for (int k = 0; k < count; k++)
        if (!whole || !slices[k].fixed)
            add_stationarity(derivation, index, slices[k]);
}

const System *system_derive(Arena *arena, const Problem *problem) {
    Derivation *derivation = derivation_create(arena, problem);
    add_state_relations(derivation);
    if (derivation->has_adjoints)
        derive_inside(derivation);
    for (int c = 0; derivation->has_adjoints && c < problem->coordinate_count; c++)
        derive_faces(derivation, c);
    for (int c = 0; c < problem->coordinate_count; c++)
        derive_joins(derivation, c);
    for (int c = 0; c < problem->control_count; c++)
        derive_control(derivation, c);
    return derivation->system;
}
