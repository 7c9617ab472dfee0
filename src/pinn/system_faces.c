// On a face, each condition enters the Lagrangian with a multiplier. Eliminating those leaves the adjoints'
// conditions.
#include <math.h>

#include "base/text.h"
#include "formula/calculus.h"
#include "pinn/system_variation.h"
#include "problem/samples.h"

typedef struct {
    Derivation *derivation;
    int coordinate, side;
    Variation variation;
    const Origin *cost; // or null
    int first_relation;
    const Expr *known, *value; // while a value is put in for a field
} Face;

static const char *face_name(const Face *face) {
    return place_print(face->derivation->arena, face->derivation->problem, &face->variation.place);
}

// The pivot is the normal derivative, else the value, of the condition's state, else of another.
static void eliminate_condition(Face *face, const Condition *condition) {
    Derivation *derivation = face->derivation;
    const Problem *problem = derivation->problem;
    for (int step = 0; step < 2 * problem->state_count; step++) {
        int field = (condition->state + step / 2) % problem->state_count, order = 1 - step % 2;
        const Expr *solution = eliminate(derivation, &face->variation, condition->state, field, order);
        if (solution && order && expr_is_zero(solution))
            problem_fail(problem, condition->origin,
                         "no equation is second order in `%s` along `%s`, so a condition on its slope "
                         "is not supported with a cost; give its value",
                         problem->field_names[field], problem->inputs[face->coordinate].name);
        if (solution)
            return;
    }
    problem_fail(problem, condition->origin,
                 "this condition fixes neither the value nor the normal derivative of a state at %s, "
                 "beyond what the others there do; write it for one of those",
                 face_name(face));
}

// How many samples of the face find `e` zero: exactly, or within rounding, as sin(pi*x) is at x = 1.
static int count_zeros(const Face *face, const Expr *e) {
    const Input *input = &face->derivation->problem->inputs[face->coordinate];
    int zeros = 0;
    for (int i = 0; e->uses & USES_INPUT && i < SAMPLE_COUNT; i++) {
        Sample sample;
        sample_place(&sample, face->derivation->problem, &face->variation.place, i);
        double on = fabs(sample_value(&sample, e));
        sample.inputs[face->coordinate] += (face->side ? -1e-9 : 1e-9) * (input->high - input->low);
        double beside = fabs(sample_value(&sample, e));
        zeros += on <= 1e-3 * beside && isfinite(beside);
    }
    return zeros;
}

// A speed such as x*(1 - x) carries nothing through the face, and so calls for no condition.
static const Expr *drop_idle_adjoints(const Face *face, const Expr *e) {
    Derivation *derivation = face->derivation;
    ExprPool *pool = derivation->pool;
    ExprList fields = expr_find(derivation->arena, &e, 1, EXPR_FIELD);
    for (int i = 0; i < fields.count; i++) {
        if (!is_adjoint(derivation, fields.items[i]->index))
            continue;
        const Expr *slope = expr_partial(pool, e, fields.items[i]);
        if (count_zeros(face, slope) == SAMPLE_COUNT)
            e = expr_replace(pool, e, fields.items[i], expr_number(pool, 0));
    }
    return tidied(derivation, e);
}

// The adjoint, or its normal derivative, that a condition is about. Null if it holds none.
static const Expr *subject_of(const Face *face, const Expr *e, int state) {
    const Problem *problem = face->derivation->problem;
    int own = problem_adjoint_field(problem, state), first = problem_adjoint_field(problem, 0);
    const Expr *subject = nullptr;
    for (int order = 1; !subject && order >= 0; order--) {
        subject = find_field(face->derivation, e, own, own + 1, face->coordinate, order);
        if (!subject)
            subject =
                find_field(face->derivation, e, first, first + problem->state_count, face->coordinate, order);
    }
    return subject;
}

// A condition on a value becomes `λ - ...`, unless it lapses on part of the face. One on a flux keeps its
// factor.
static const Expr *normalized(const Face *face, const Expr *e, const Expr *subject) {
    ExprPool *pool = face->derivation->pool;
    if (orders_total(subject->orders))
        return tidied(face->derivation, expr_neg(pool, e));
    const Expr *slope = expr_partial(pool, e, subject);
    if (count_zeros(face, slope))
        return e;
    const Expr *value =
        expr_neg(pool, expr_div(pool, expr_replace(pool, e, subject, expr_number(pool, 0)), slope));
    return expr_sub(pool, subject, tidied(face->derivation, value));
}

static const Expr *put_known_value(void *context, const Expr *node) {
    const Face *face = context;
    if (node->kind != EXPR_FIELD || node->index != face->known->index || node->orders.along[face->coordinate])
        return nullptr;
    Derivation *derivation = face->derivation;
    const Expr **formulas = NEW(derivation->arena, const Expr *, derivation->field_count);
    formulas[node->index] = face->value;
    return expr_substitute_fields(derivation->pool, node, formulas, derivation->coordinates_of);
}

// If `e` = 0 gives a field outright, that gives its derivatives along the face too.
static void use_value(Face *face, const Expr *e, int field) {
    ExprPool *pool = face->derivation->pool;
    face->known = bare_field(face->derivation, field);
    const Expr *slope = expr_partial(pool, e, face->known),
               *rest = expr_replace(pool, e, face->known, expr_number(pool, 0));
    if (slope->kind != EXPR_NUMBER || expr_is_zero(slope) || rest->uses & USES_FIELD)
        return;
    face->value = expr_neg(pool, expr_div(pool, rest, slope));
    for (Varied *term = face->variation.terms; term < face->variation.terms + face->variation.count; term++)
        term->coefficient = expr_rewrite(pool, term->coefficient, put_known_value, face);
}

static void add_adjoint_condition(Face *face, const Varied *term) {
    Derivation *derivation = face->derivation;
    const Problem *problem = derivation->problem;
    const Expr *e = drop_idle_adjoints(face, tidied(derivation, term->coefficient));
    if (vanishes(derivation, e))
        return;
    const Condition *given = problem_condition(problem, term->field, face->coordinate, face->side);
    Origin origin = given ? given->origin : problem->equations[term->field].origin;
    const Expr *subject = subject_of(face, e, term->field);
    if (!subject)
        problem_fail(problem, face->cost ? *face->cost : origin,
                     "a cost that reads %s`%s` at %s is not supported: no equation carries that there, so "
                     "the adjoint would be "
                     "concentrated on the face. Put the cost on a band of the domain, with a weight",
                     term->order ? "a derivative of " : "", problem->field_names[term->field],
                     face_name(face));
    Part part = {normalized(face, e, subject), face->variation.place, 0, 0, nullptr};
    for (int r = face->first_relation; r < derivation->system->relation_count; r++)
        if (derivation->system->relations[r].parts->formula == part.formula)
            return;
    const char *name =
        text_format(derivation->arena, "%s at %s", problem->field_names[subject->index], face_name(face));
    add_relation(derivation, (Relation){RELATION_CONDITION, subject->index, name,
                                        problem->coordinates_of[0] & ~part.place.fixed, 1,
                                        COPY(derivation->arena, Part, &part, 1), origin});
    use_value(face, part.formula, subject->index);
}

void derive_face(Derivation *derivation, int coordinate, int side) {
    const Problem *problem = derivation->problem;
    Place place = condition_place(problem, &(Condition){.coordinate = coordinate, .side = side});
    Face face = {.derivation = derivation,
                 .coordinate = coordinate,
                 .side = side,
                 .variation =
                     variation_scaled(derivation, &derivation->edges[coordinate], side ? 1 : -1, place),
                 .first_relation = derivation->system->relation_count};
    face.cost = vary_costs(derivation, &face.variation, nullptr);
    const Condition **given = nullptr;
    int count = 0;
    for (int s = 0; s < problem->state_count; s++)
        if (problem_condition(problem, s, coordinate, side))
            PUSH(derivation->arena, given, count, problem_condition(problem, s, coordinate, side));
    for (int i = 0; i < count; i++)
        vary(derivation, &face.variation, difference(derivation, given[i]->right, given[i]->left),
             multiplier_of(derivation, given[i]->state), nullptr);
    for (int i = 0; i < count; i++)
        eliminate_condition(&face, given[i]);
    // The slopes' terms give the adjoints' values, which then shorten the rest.
    for (int slopes = 1; slopes >= 0; slopes--)
        for (const Varied *term = face.variation.terms; term < face.variation.terms + face.variation.count;
             term++)
            if (term->field < problem->state_count && (term->order > 0) == slopes)
                add_adjoint_condition(&face, term);
    collect_controls(derivation, &face.variation);
}
