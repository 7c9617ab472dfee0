// The `feedback` section.
#include <math.h>

#include "base/assume.h"
#include "formula/calculus.h"
#include "problem/reader.h"

typedef struct {
    int count;
    double *at;
} Positions;

static Positions read_positions(Reader *reader, const Node *node, const Input *input) {
    static const char *const keys[] = {"count"};
    bool is_even = node->kind == NODE_MAP;
    if (is_even) {
        check_keys(reader, node, "key", keys, LENGTH(keys));
    } else {
        node = as_list(reader, node, "x: [0, 0.5]");
        warn_of_tight_comma(reader, node);
    }
    int count = is_even ? read_count(reader, require_value(reader, node, "count", "11"), 2, MOST_SENSORS)
                        : node->count;
    if (!count)
        problem_fail(reader->problem, node->origin, "there is no sensor; give positions, or `{count: 11}`");
    Positions positions = {count, NEW(reader->arena, double, (size_t)count)};
    for (int i = 0; i < count; i++) {
        double at = is_even ? input->low + (input->high - input->low) * (i / (count - 1.0))
                            : read_number(reader, node->items[i]);
        positions.at[i] = snap_into(input, at, 1e-9);
        if (is_even)
            continue;
        if (isnan(positions.at[i]))
            problem_fail(reader->problem, node->items[i]->origin,
                         "the sensor at %s = %g is outside the domain, which runs from %g to %g", input->name,
                         at, input->low, input->high);
        for (int earlier = 0; earlier < i; earlier++)
            if (positions.at[earlier] == positions.at[i])
                problem_fail(
                    reader->problem, node->items[i]->origin,
                    "there is already a sensor at %s = %g; remove one, and write decimals with a point",
                    input->name, at);
    }
    return positions;
}

// Every combination of the positions along each space coordinate, the last varying fastest.
static void read_sensors(Reader *reader, const Node *section, Feedback *feedback) {
    const Problem *problem = reader->problem;
    const char *names[MAX_COORDINATES];
    int count = 0, width = problem->coordinate_count;
    ASSUME(width > 0); // there is time
    for (int c = 0; c < width; c++)
        if (c != problem->time)
            names[count++] = problem->inputs[c].name;
    const Node *sensors = count ? require_value(reader, section, "sensors", "{x: {count: 11}}")
                                : node_value(section, "sensors");
    const Node *map = as_map(reader, sensors, "sensors: {x: {count: 11}}");
    if (!count && map->count)
        problem_fail(problem, map->origin,
                     "an ODE has no positions, and its states are read whole; remove `sensors`");
    check_keys(reader, map, "space coordinate", names, count);
    Positions along[MAX_COORDINATES] = {0};
    feedback->sensor_count = 1;
    for (int c = 0; c < width; c++) {
        if (c == problem->time)
            continue;
        along[c] =
            read_positions(reader, require_value(reader, sensors, problem->inputs[c].name, "{count: 5}"),
                           &problem->inputs[c]);
        feedback->sensor_count *= along[c].count;
        if (feedback->sensor_count > MOST_SENSORS)
            problem_fail(problem, map->origin, "these are more than the limit of %d sensors", MOST_SENSORS);
    }
    feedback->sensors = NEW(reader->arena, double, (size_t)(feedback->sensor_count * width));
    for (int sensor = 0; sensor < feedback->sensor_count; sensor++)
        for (int c = width - 1, rest = sensor; c >= 0; c--)
            if (along[c].count) {
                feedback->sensors[sensor * width + c] = along[c].at[rest % along[c].count];
                rest /= along[c].count;
            }
}

// A state that `starts` leaves out keeps to the range of its initial condition.
static void read_starts(Reader *reader, const Node *section, Feedback *feedback) {
    const Problem *problem = reader->problem;
    const Node *starts = as_map(reader, node_value(section, "starts"), "starts: {T: [0, 1]}");
    check_keys(reader, starts, "state", problem->field_names, problem->state_count);
    feedback->start_low = NEW(reader->arena, double, (size_t)problem->state_count);
    feedback->start_high = NEW(reader->arena, double, (size_t)problem->state_count);
    for (int state = 0; state < problem->state_count; state++) {
        const Node *range = node_value(starts, problem->field_names[state]);
        if (range) {
            read_range(reader, range, true, &feedback->start_low[state], &feedback->start_high[state]);
            continue;
        }
        const Condition *start = problem_condition(problem, state, problem->time, 0);
        if (start->left->kind != EXPR_FIELD || (start->right->uses & USES_FIELD))
            problem_fail(problem, section->origin,
                         "add the range that `%s` starts in, like `starts: {%s: [0, 1]}`",
                         problem->field_names[state], problem->field_names[state]);
        Place place = condition_place(problem, start);
        Span span = sampled_span(problem, expr_expand_diffs(reader->pool, start->right, nullptr), &place);
        feedback->start_low[state] = span.least;
        feedback->start_high[state] = span.most;
    }
}

void read_feedback(Reader *reader) {
    static const char *const keys[] = {"period", "sensors", "history", "starts"};
    Problem *problem = reader->problem;
    const Node *section = node_value(reader->root, "feedback");
    if (!section)
        return;
    check_keys(reader, as_map(reader, section, "feedback: {period: 0.1, sensors: {x: {count: 11}}}"), "key",
               keys, LENGTH(keys));
    if (problem->time < 0 || !problem->control_count)
        problem_fail(problem, section->origin, "feedback needs %s",
                     problem->time < 0 ? "time; add `t` to `domain`"
                                       : "a control; add one under `controls`, with `levels`");
    Feedback *feedback = NEW(reader->arena, Feedback, 1);
    const Node *period = require_value(reader, section, "period", "0.1"),
               *history = node_value(section, "history");
    double horizon = problem->inputs[problem->time].high - problem->inputs[problem->time].low;
    feedback->period = read_number(reader, period);
    if (feedback->period <= 0)
        problem_fail(problem, period->origin, "the period must be positive");
    if (feedback->period > horizon * (1 + 1e-9))
        problem_fail(problem, period->origin,
                     "the period, %g, is longer than the horizon, %g; shorten it, or extend `t`",
                     feedback->period, horizon);
    if (horizon / feedback->period > MOST_PERIODS)
        problem_fail(problem, period->origin, "the horizon holds more than the limit of %d periods",
                     MOST_PERIODS);
    feedback->history = history ? read_count(reader, history, 1, MOST_HISTORY) : 1;
    read_sensors(reader, section, feedback);
    read_starts(reader, section, feedback);
    problem->feedback = feedback;
}
