// Each state has exactly the conditions that the derivatives in the equations call for.
#include "problem/reader.h"

typedef enum { FLOW_UNCLEAR, FLOW_IN, FLOW_OUT } Flow;

static Origin conditions_origin(const Reader *reader) {
    for (int i = 0; i < reader->root->count; i++)
        if (reader->root->items[i] == node_value(reader->root, "conditions"))
            return reader->root->keys[i]->origin;
    return reader->problem->equations[0].origin;
}

static const char *face_name(const Reader *reader, int coordinate, int side) {
    Place place = face_place(reader->problem, coordinate, side);
    return place_print(reader->arena, reader->problem, &place);
}

[[noreturn]] static void refuse_missing(const Reader *reader, int state, int coordinate, int side,
                                        const char *advice) {
    const char *name = reader->problem->field_names[state], *face = face_name(reader, coordinate, side);
    problem_fail(reader->problem, conditions_origin(reader),
                 "the condition for `%s` at %s is missing; under `conditions`, add one like `%s: %s = 0`%s",
                 name, face, face, name, advice);
}

static void check_ends(const Reader *reader, int state) {
    const Problem *problem = reader->problem;
    if (!problem_condition(problem, state, problem->time, 0))
        refuse_missing(reader, state, problem->time, 0, ". A free starting value is written as a control");
    const Condition *final = problem_condition(problem, state, problem->time, 1);
    if (final && !problem->control_count)
        problem_fail(
            problem, final->origin,
            "the start already decides the end, and there is no control to reach this with; add one, or "
            "remove this condition");
}

// In y_t + a*y_x = ..., the flow enters at the low face where a > 0.
static Flow flow_at(const Reader *reader, int state, int coordinate, int side) {
    const Expr *speed = relative_coefficient(reader, state, coordinate, 1);
    if (speed->uses & (USES_FIELD | USES_SCALAR))
        return FLOW_UNCLEAR;
    Place face = face_place(reader->problem, coordinate, side);
    Span span = sampled_span(reader->problem, expr_scale(reader->pool, side ? -1 : 1, speed), &face);
    return span.least >= 0 && span.most > 0   ? FLOW_IN
           : span.most <= 0 && span.least < 0 ? FLOW_OUT
                                              : FLOW_UNCLEAR;
}

static void check_advected(const Reader *reader, int state, int coordinate) {
    const Problem *problem = reader->problem;
    const char *name = problem->field_names[state], *axis = problem->inputs[coordinate].name;
    const Condition *given[2];
    Flow flows[2];
    for (int side = 0; side < 2; side++) {
        given[side] = problem_condition(problem, state, coordinate, side);
        flows[side] =
            is_face(problem, coordinate, side) ? flow_at(reader, state, coordinate, side) : FLOW_OUT;
        if (given[side] && flows[side] == FLOW_OUT)
            problem_fail(
                problem, given[side]->origin,
                "`%s` is only carried along `%s`, and leaves at %s, so it takes no condition there; give "
                "one only where it flows in",
                name, axis, face_name(reader, coordinate, side));
    }
    for (int side = 0; side < 2; side++)
        if (!given[side] && flows[side] == FLOW_IN)
            refuse_missing(reader, state, coordinate, side, ", as it flows in there");
    if (flows[0] != FLOW_UNCLEAR && flows[1] != FLOW_UNCLEAR)
        return;
    if (!given[0] && !given[1])
        refuse_missing(reader, state, coordinate, flows[0] == FLOW_OUT, ", on whichever face it flows in");
    if (given[0] && given[1])
        problem_fail(problem, given[1]->origin,
                     "`%s` is first order along `%s`, so it takes one condition along it; keep the one where "
                     "it flows in",
                     name, axis);
}

// Whether only the state's own equation holds its slope, so that the sign there says which way it travels.
static bool travels_alone(const Reader *reader, int state, int coordinate) {
    for (int other = 0; other < reader->problem->state_count; other++) {
        ExprList fields = nodes_of(reader, reader->residuals[other], EXPR_FIELD);
        for (int i = 0; other != state && i < fields.count; i++)
            if (fields.items[i]->index == state && fields.items[i]->orders.along[coordinate])
                return false;
    }
    return reader->problem->time >= 0;
}

static void check_coordinate(const Reader *reader, int coordinate) {
    const Problem *problem = reader->problem;
    const char *axis = problem->inputs[coordinate].name;
    int coupled = 0,
        coupled_given = 0; // first-order states that share their conditions, as in y_x = v, v_x = y
    for (int state = 0; state < problem->state_count; state++) {
        int order = reader->highest_orders[state].along[coordinate];
        bool is_advected = order == 1 && travels_alone(reader, state, coordinate);
        if (is_advected)
            check_advected(reader, state, coordinate);
        coupled += order == 1 && !is_advected;
        for (int side = 0; side < 2; side++) {
            const Condition *given = problem_condition(problem, state, coordinate, side);
            coupled_given += order == 1 && !is_advected && given;
            if (order == 2 && !given && is_face(problem, coordinate, side))
                refuse_missing(
                    reader, state, coordinate, side,
                    text_format(reader->arena, ", or `%s_n = 0` for no flux", problem->field_names[state]));
            if (order == 0 && given)
                problem_fail(
                    problem, given->origin,
                    "no equation holds a derivative of `%s` along `%s`, so it takes no condition at %s; "
                    "remove this one",
                    problem->field_names[state], axis, face_name(reader, coordinate, side));
        }
    }
    if (coupled_given > coupled || (coupled_given < coupled && is_face(problem, coordinate, 0)))
        problem_fail(
            problem, conditions_origin(reader),
            "each state that is first order along `%s` calls for one condition at %s or %s: that makes %d, "
            "but there %s %d",
            axis, face_name(reader, coordinate, 0), face_name(reader, coordinate, 1), coupled,
            coupled_given == 1 ? "is" : "are", coupled_given);
}

void check_faces(Reader *reader) {
    const Problem *problem = reader->problem;
    for (int state = 0; problem->time >= 0 && state < problem->state_count; state++)
        check_ends(reader, state);
    for (int c = 0; c < problem->coordinate_count; c++)
        if (is_face(problem, c, 1))
            check_coordinate(reader, c);
}
