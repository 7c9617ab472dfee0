#include "pinn/objective.h"

#include <string.h>

#include "base/text.h"
#include "pinn/corners.h"
#include "pinn/gauge.h"

// An equation's residual is mostly fine ripple, which moves the fields little. A condition's moves them in
// full.
constexpr double CONDITION_WEIGHT = 3;

typedef struct {
    Objective *objective;
    const Problem *problem;
    const double *unknowns;
    double leeway;
    const Expr **corner_weights; // [field]
    Origin *origins;
    int origin_count;
} Builder;

static TermPart part_at(const Place *place) {
    TermPart part = {.fixed = place->fixed};
    memcpy(part.at, place->at, sizeof place->at);
    return part;
}

Term term_at_place(Arena *arena, const Problem *problem, const Place *place, const Expr *formula) {
    TermPart *part = NEW(arena, TermPart, 1);
    *part = part_at(place);
    term_part_compile(arena, problem->pool, part, formula, false);
    return (Term){.over = ((1U << problem->input_count) - 1) & ~place->fixed,
                  .weight = 1,
                  .part_count = 1,
                  .parts = part};
}

static Reading read_relation(const Builder *builder, const Relation *relation) {
    Gauge *gauge = gauge_create(builder->objective->arena, builder->problem, relation);
    return gauge_read(gauge, builder->objective->scales, builder->unknowns, true);
}

static double reach_among(const Builder *builder, const Reading *reading, int first, int last) {
    double reach = 0;
    for (int f = first; f < last; f++)
        reach += reading->response[f] * builder->objective->scales[f].size;
    return reach;
}

// With a cheap control the states nearly meet their targets, and the adjoints are far smaller than the states
// could drive them. The geometric mean of the two sizes is the balance at which errors in the states' and in
// the adjoints' relations do equal harm. Returns a little less than that over the adjoints' actual size,
// since ripple in the states would otherwise be traded for errors in the adjoints.
static double adjoint_leeway(const Builder *builder) {
    const System *system = builder->objective->system;
    int first = problem_adjoint_field(builder->problem, 0);
    double squared = 1;
    for (int r = 0; r < system->relation_count; r++) {
        if (system->relations[r].field < first)
            continue;
        Reading reading = read_relation(builder, &system->relations[r]);
        double held = reach_among(builder, &reading, first, builder->problem->field_count);
        if (held > 0)
            squared = fmax(squared, reach_among(builder, &reading, 0, first) / held);
    }
    // A limit's penalty is stiff only in a thin band, and only partly excuses errors elsewhere.
    double leeway = builder->problem->limit_count ? fmin(sqrt(squared), 10) : sqrt(squared);
    return pow(leeway, 0.8);
}

static double between(double own, double all) {
    return own > 0 ? sqrt(own * all) : all > 0 ? all : 1;
}

// A row is measured against the geometric mean of how far its own field moves it, and how far all of its kind
// do.
static double row_scale(const Builder *builder, const Relation *relation, const Reading *reading) {
    int first = problem_adjoint_field(builder->problem, 0);
    double primal = reach_among(builder, reading, 0, first);
    double dual = builder->leeway * reach_among(builder, reading, first, builder->problem->field_count);
    if (relation->kind == RELATION_STATIONARITY)
        return between(reading->response[relation->field] * builder->objective->scales[relation->field].size,
                       primal + dual);
    bool adjoint = relation->field >= first;
    double own = (adjoint ? builder->leeway : 1) * reading->own_least *
                 builder->objective->scales[relation->field].size;
    double all = adjoint && dual > 0 ? dual : primal + dual;
    return relation->kind == RELATION_JOIN && own > 0 ? own : between(own, all);
}

// With u = clip(w), gradient + a (w - u) = 0 says that the gradient vanishes between the bounds and points
// outwards on them. Where a is the control's price, w is as smooth as the adjoint.
static const Expr *bound_push(const Builder *builder, const Relation *relation, const Reading *reading) {
    const Ansatz *ansatz = &builder->objective->ansatz;
    const Scale *scales = builder->objective->scales;
    int f = relation->field;
    double price = reading->response[f] > 0
                       ? reading->response[f]
                       : reading_reach(builder->problem, reading, scales) / scales[f].size;
    return expr_scale(builder->problem->pool, price,
                      expr_sub(builder->problem->pool, ansatz->unclipped[f], ansatz->fields[f]));
}

static void add_relation(Builder *builder, const Relation *relation) {
    Objective *objective = builder->objective;
    const Problem *problem = builder->problem;
    Arena *arena = objective->arena;
    Reading reading = read_relation(builder, relation);
    double weight =
        (relation->kind == RELATION_EQUATION ? 1 : CONDITION_WEIGHT) / row_scale(builder, relation, &reading);
    const Expr *push =
        relation->kind == RELATION_STATIONARITY ? bound_push(builder, relation, &reading) : nullptr;
    Term term = {relation->name, relation->field, relation->over | parameter_axes(problem), weight,
                 .parts = NEW(arena, TermPart, relation->part_count + 1)};
    // Ripple in a flux dies out beside its face, and a saturating control leaves some that no smooth network
    // avoids.
    for (int c = 0;
         problem->input_count == 2 && relation->kind != RELATION_EQUATION && c < problem->coordinate_count;
         c++)
        if (reading.own_along[c] > 0)
            term.ripple_relief = 20;
    for (const Part *part = relation->parts; part < relation->parts + relation->part_count; part++) {
        const Expr *formula = ansatz_apply(problem, objective->ansatz.fields, part->formula);
        if (push && !part->integrated) {
            formula = expr_add(problem->pool, formula, push);
            push = nullptr;
        }
        const Expr *factor = part->factor, **weighted = factor ? &factor : &formula;
        if (relation->kind != RELATION_JOIN)
            *weighted = expr_mul(problem->pool, builder->corner_weights[relation->field], *weighted);
        TermPart *compiled = &term.parts[term.part_count++];
        *compiled = part_at(&part->place);
        compiled->integrated = part->integrated;
        compiled->side = part->side;
        compiled->factor = factor;
        term_part_compile(arena, problem->pool, compiled, formula, true);
    }
    if (push && !expr_is_zero(push))
        term_part_compile(arena, problem->pool, &term.parts[term.part_count++], push, true);
    PUSH(arena, objective->terms, objective->term_count, term);
    PUSH(arena, builder->origins, builder->origin_count, relation->origin);
}

static bool holds_derivative(Arena *arena, const Part *part, int field, int coordinate, int order) {
    ExprList fields = expr_find(arena, &part->formula, 1, EXPR_FIELD);
    for (int k = 0; k < fields.count; k++)
        if (fields.items[k]->index == field && fields.items[k]->orders.along[coordinate] == order)
            return true;
    return false;
}

// The network lets every slope jump at a cut. In a field that an equation differentiates twice, that would be
// a free source, unless a join of the system says what the jump is.
static bool needs_slope_join(Arena *arena, const System *system, int field, int coordinate, double at) {
    const Input *input = &system->problem->inputs[coordinate];
    bool second_order = false;
    for (const Relation *relation = system->relations; relation < system->relations + system->relation_count;
         relation++)
        for (const Part *part = relation->parts; part < relation->parts + relation->part_count; part++) {
            second_order |=
                relation->kind == RELATION_EQUATION && holds_derivative(arena, part, field, coordinate, 2);
            if (relation->kind == RELATION_JOIN && part->side && part->place.fixed >> coordinate & 1 &&
                fabs(part->place.at[coordinate] - at) < 1e-9 * (input->high - input->low) &&
                holds_derivative(arena, part, field, coordinate, 1))
                return false;
        }
    return second_order;
}

static void add_slope_join(Builder *builder, int field, int coordinate, double at) {
    const Problem *problem = builder->problem;
    Arena *arena = builder->objective->arena;
    Place place = {.fixed = 1U << coordinate};
    place.at[coordinate] = at;
    const Expr *slope = expr_field_along(problem->pool, field, coordinate, 1);
    Part parts[] = {{slope, place, 0, 1, nullptr}, {expr_neg(problem->pool, slope), place, 0, -1, nullptr}};
    const char *name = text_format(arena, "slope of %s at %s", problem->field_names[field],
                                   place_print(arena, problem, &place));
    add_relation(builder,
                 &(Relation){RELATION_JOIN, field, name, problem->coordinates_of[field] & ~place.fixed, 2,
                             parts, problem->equations[0].origin});
}

static void add_data(Objective *objective, const Problem *problem, int state) {
    Arena *arena = objective->arena;
    Term term = {text_format(arena, "data on %s", problem->field_names[state]),
                 -1,
                 0,
                 1 / objective->scales[state].size,
                 1,
                 .parts = NEW(arena, TermPart, 1)};
    double *points = NEW(arena, double, (size_t)problem->measurement_count * problem->input_count);
    double *targets = NEW(arena, double, problem->measurement_count);
    for (const Measurement *read = problem->measurements;
         read < problem->measurements + problem->measurement_count; read++) {
        if (read->state != state)
            continue;
        for (int d = 0; d < problem->input_count; d++)
            points[term.point_count * problem->input_count + d] =
                d < problem->coordinate_count ? read->at[d]
                                              : (problem->inputs[d].low + problem->inputs[d].high) / 2;
        targets[term.point_count++] = read->value;
    }
    term.points = points;
    term.targets = targets;
    term_part_compile(arena, problem->pool, term.parts, objective->ansatz.fields[state], true);
    if (term.point_count)
        PUSH(arena, objective->terms, objective->term_count, term);
}

Objective *objective_create(Arena *arena, const System *system, const Separable *axes, const Scale *scales,
                            const double *unknowns) {
    const Problem *problem = system->problem;
    Arena *own = arena_create(arena);
    Objective *objective = NEW(own, Objective, 1);
    *objective = (Objective){own, system, COPY(own, Scale, scales, problem->field_count),
                             .ansatz = ansatz_create(own, system, scales, unknowns)};
    Builder builder = {objective, problem, unknowns,
                       .corner_weights = NEW(own, const Expr *, problem->field_count)};
    builder.leeway = adjoint_leeway(&builder);
    for (int f = 0; f < problem->field_count; f++)
        builder.corner_weights[f] = corner_weight(own, system, &objective->ansatz, f, scales, unknowns);
    for (int r = 0; r < system->relation_count; r++)
        if (!objective->ansatz.built_in[r])
            add_relation(&builder, &system->relations[r]);
    for (int c = 0; c < problem->coordinate_count; c++)
        for (int cut = 1; cut < axes->axes[c].segment_count; cut++)
            for (int f = 0; f < problem->field_count; f++) {
                double at = axis_input(&axes->axes[c], axes->axes[c].cuts[cut]);
                if (objective->ansatz.learned[f] && needs_slope_join(own, system, f, c, at))
                    add_slope_join(&builder, f, c, at);
            }
    objective->relation_term_count = objective->term_count;
    objective->origins = builder.origins;
    for (int s = 0; s < problem->state_count; s++)
        add_data(objective, problem, s);
    return objective;
}
