#include "surrogate/setup.h"

#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "base/text.h"
#include "formula/calculus.h"

enum { MOST_SPACE_COORDINATES = 3, COMPARED_POINTS = 256 };

int horizon_periods(const Problem *problem) {
    const Input *time = &problem->inputs[problem->time];
    return (int)((time->high - time->low) / problem->feedback->period + 1e-6);
}

Spot *point_spots(Arena *arena, const Problem *problem, const double *points, int point_count, double time) {
    int width = problem->coordinate_count, count = problem->state_count * point_count;
    Spot *spots = NEW(arena, Spot, count);
    for (int i = 0; i < count; i++) {
        memcpy(spots[i].at, points + i % point_count * width, width * sizeof(double));
        spots[i].at[problem->time] = time;
        spots[i].state = i / point_count;
    }
    return spots;
}

Spot *sensor_spots(Arena *arena, const Problem *problem, double time) {
    return point_spots(arena, problem, problem->feedback->sensors, problem->feedback->sensor_count, time);
}

const Expr *relation_residual(const Problem *problem, const Expr *left, const Expr *right) {
    return expr_expand_diffs(problem->pool, expr_sub(problem->pool, left, right), problem->coordinates_of);
}

// The equations, then the conditions; null for a condition in time.
static const Expr *dynamic_relation(const Problem *problem, int index) {
    if (index < problem->state_count)
        return relation_residual(problem, problem->equations[index].left, problem->equations[index].right);
    const Condition *condition = &problem->conditions[index - problem->state_count];
    return condition->coordinate == problem->time
               ? nullptr
               : relation_residual(problem, condition->left, condition->right);
}

bool dynamics_use_input(const Problem *problem, int input) {
    for (int i = 0; i < problem->state_count + problem->condition_count; i++) {
        const Expr *relation = dynamic_relation(problem, i);
        if (relation && expr_contains(problem->pool, relation, expr_input(problem->pool, input)))
            return true;
    }
    return false;
}

void require_feedback(const Problem *problem, const char *command) {
    if (!problem->feedback)
        fail(ERROR_INPUT,
             "%s: `%s` needs a `feedback` section; add one like\n"
             "  feedback:\n    period: 0.1\n    sensors: {x: {count: 11}}\n    starts: {T: [0, 1]}",
             problem->source.name, command);
    if (problem->unknown_count)
        problem_fail(problem, problem->unknowns[0].origin,
                     "`%s` needs a known plant; fit `%s` with `solve`, and move it to `constants`", command,
                     problem->unknowns[0].name);
    for (const Control *c = problem->controls; c < problem->controls + problem->control_count; c++)
        if (!(c->of >> problem->time & 1))
            problem_fail(problem, c->origin, "feedback sets `%s` anew in each period; write `of: [t]`",
                         c->name);
    for (const Condition *c = problem->conditions; c < problem->conditions + problem->condition_count; c++) {
        if (c->coordinate != problem->time)
            continue;
        if (c->side)
            problem_fail(problem, c->origin, "feedback has no final time to meet a condition at; remove it");
        if (c->left->kind != EXPR_FIELD || orders_total(c->left->orders) || (c->right->uses & USES_FIELD))
            problem_fail(problem, c->origin, "`%s` needs the start as `%s = formula`, free of other fields",
                         command, problem->field_names[c->state]);
    }
}

const char *surrogate_obstacle(Arena *arena, const Problem *problem) {
    for (const Control *c = problem->controls; c < problem->controls + problem->control_count; c++)
        if (!isfinite(control_least(c)) || !isfinite(control_most(c)))
            return text_format(arena, "the range of `%s` is not known; give it `levels`, or `min` and `max`",
                               c->name);
    if (dynamics_use_input(problem, problem->time))
        return "the equations or conditions change with `t`, which a surrogate is not told; make what "
               "changes one of `parameters`";
    if (problem->coordinate_count > 1 + MOST_SPACE_COORDINATES)
        return text_format(arena, "there are more than %d space coordinates", MOST_SPACE_COORDINATES);
    int most = MAX_INPUTS - problem->coordinate_count;
    if (situation_size(problem) > most)
        return text_format(arena, "readings, parameters and controls are %d numbers, and the limit is %d",
                           situation_size(problem), most);
    return nullptr;
}

typedef struct {
    const Problem *problem;
    int index;
} Pretence;

// Any value will do, if it is the same for the same leaf of both problems.
static double pretend_leaf(void *context, const Expr *leaf) {
    const Pretence *pretence = context;
    Random random = {(uint64_t)pretence->index << 32 | (uint64_t)leaf->index << 8 | leaf->kind};
    for (int c = 0; c < MAX_COORDINATES; c++)
        random.state = random_bits(&random) + leaf->orders.along[c];
    double part = random_uniform(&random);
    if (leaf->kind == EXPR_INPUT) {
        const Input *input = &pretence->problem->inputs[leaf->index];
        return input->low + part * (input->high - input->low);
    }
    return part * (leaf->index < pretence->problem->state_count
                       ? 1 + 2 * start_size(pretence->problem, leaf->index)
                       : 1);
}

static bool same_relation(const Problem *problem, const Expr *a, const Expr *b) {
    for (Pretence pretence = {problem, 0}; pretence.index < COMPARED_POINTS; pretence.index++) {
        double first = expr_value(a, pretend_leaf, &pretence),
               second = expr_value(b, pretend_leaf, &pretence);
        if (isnan(first) != isnan(second) || fabs(first - second) > 1e-12 * fabs(first))
            return false;
    }
    return true;
}

static bool same_dynamics(const Problem *problem, const Problem *trained) {
    for (int s = 0; s < problem->state_count; s++)
        if (!same_relation(problem, dynamic_relation(problem, s), dynamic_relation(trained, s)))
            return false;
    for (int i = 0; i < problem->condition_count; i++) {
        const Condition *own = &problem->conditions[i];
        const Condition *other = problem_condition(trained, own->state, own->coordinate, own->side);
        if (own->coordinate != problem->time &&
            !(other && same_relation(problem, dynamic_relation(problem, problem->state_count + i),
                                     relation_residual(trained, other->left, other->right))))
            return false;
    }
    return true;
}

const char *plant_difference(const Problem *problem, const Problem *trained) {
    const Feedback *own = problem->feedback, *other = trained->feedback;
    if (problem->input_count != trained->input_count || problem->time != trained->time ||
        problem->coordinate_count != trained->coordinate_count ||
        problem->state_count != trained->state_count || problem->control_count != trained->control_count)
        return "coordinates, parameters, states or controls";
    for (int i = 0; i < problem->input_count; i++) {
        const Input *a = &problem->inputs[i], *b = &trained->inputs[i];
        if (i != problem->time && (a->low != b->low || a->high != b->high || a->periodic != b->periodic))
            return "domain or range of parameters";
    }
    if (own->period != other->period)
        return "period";
    if (own->sensor_count != other->sensor_count ||
        memcmp(own->sensors, other->sensors,
               sizeof(double) * own->sensor_count * problem->coordinate_count) != 0)
        return "sensors";
    for (int c = 0; c < problem->control_count; c++)
        if (control_least(&problem->controls[c]) < control_least(&trained->controls[c]) ||
            control_most(&problem->controls[c]) > control_most(&trained->controls[c]))
            return "range of the controls";
    for (int s = 0; s < problem->state_count; s++)
        if (own->start_low[s] < other->start_low[s] || own->start_high[s] > other->start_high[s])
            return "`starts`";
    return same_dynamics(problem, trained) ? nullptr : "equations, conditions or constants";
}
