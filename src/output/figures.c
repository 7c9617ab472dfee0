#include "output/figures.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "output/samples.h"

enum { VIEW_AXES = 3, MOST_SENSORS = 8, MOST_MEASUREMENTS = 3000, TABLE_TIMES = 11 };

// How a field is drawn: along x, y and the slider. Its other coordinates are at their middle.
typedef struct {
    int axis_count, axes[VIEW_AXES];
    const Samples *samples;
    const char *title;
} View;

static View view_of(Arena *arena, const Problem *problem, int field) {
    static const int nodes[][VIEW_AXES] = {{0}, {301}, {81, 61}, {33, 33, 11}};
    uint32_t of = problem->coordinates_of[field];
    bool timed = problem->time >= 0 && of >> problem->time & 1;
    View view = {0};
    view.axis_count = space_coordinates(problem, of, VIEW_AXES - timed, view.axes);
    if (timed)
        view.axes[view.axis_count++] = problem->time;
    if (timed && view.axis_count == 2) // time runs from left to right
        view.axes[1] = view.axes[0], view.axes[0] = problem->time;
    int node_counts[MAX_COORDINATES] = {0};
    for (int a = 0; a < view.axis_count; a++)
        node_counts[view.axes[a]] = nodes[view.axis_count][a];
    view.samples = samples_create(arena, problem, node_counts);
    Text title = {.arena = arena};
    text_add(&title, "%s", problem->field_names[field]);
    for (int i = 0, fixed = 0; i < problem->input_count; i++)
        if (view.samples->node_counts[i] == 1 && (i >= problem->coordinate_count || of >> i & 1))
            text_add(&title, "%s %s = %g", fixed++ ? "," : " at", problem->inputs[i].name,
                     view.samples->nodes[i][0]);
    view.title = title.data;
    return view;
}

static MapAxis map_axis(const Problem *problem, const View *view, int axis) {
    if (axis >= view->axis_count)
        return (MapAxis){0};
    int c = view->axes[axis];
    const Input *input = &problem->inputs[c];
    return (MapAxis){input->name, input->low, input->high, view->samples->node_counts[c],
                     view->samples->strides[c]};
}

static void add_line(Report *report, const View *view, const char *name, SeriesStyle style,
                     const double *values) {
    int c = view->axes[0];
    report_series(report,
                  (Series){name, style, view->samples->node_counts[c], view->samples->nodes[c], values, 1});
}

static void draw(Report *report, const Problem *problem, const View *view, const char *title,
                 const char *name, const double *values) {
    if (view->axis_count == 1) {
        report_chart(report, title, problem->inputs[view->axes[0]].name, name, false);
        add_line(report, view, name, SERIES_LINE, values);
    } else if (view->axis_count) {
        report_map(report, title, map_axis(problem, view, 0), map_axis(problem, view, 1),
                   map_axis(problem, view, 2), values);
    }
}

static bool has_reference(const Answer *answer, int field) {
    const Model *reference = answer->verdict.reference;
    return reference && !strcmp(answer->method, "pinn") && field < reference->output_count;
}

void figures_of_fields(Report *report, const Answer *answer, int threads) {
    const Problem *problem = answer->problem;
    report_section(report, "The solution", nullptr);
    for (int f = 0; f < answer->model->output_count; f++) {
        Arena *scratch = arena_create(report->arena);
        View view = view_of(scratch, problem, f);
        const char *role = f < problem->state_count                ? "State"
                           : f < problem_adjoint_field(problem, 0) ? "Control"
                                                                   : "Adjoint";
        draw(report, problem, &view, text_format(scratch, "%s %s", role, view.title), problem->field_names[f],
             samples_evaluate(scratch, view.samples, answer->model, f, 1, threads));
        if (view.axis_count == 1 && has_reference(answer, f))
            add_line(report, &view, "on the grid", SERIES_DASHED,
                     samples_evaluate(scratch, view.samples, answer->verdict.reference, f, 1, threads));
        arena_free(scratch);
    }
}

static void add_errors_by_time(Report *report, const Answer *answer) {
    const Problem *problem = answer->problem;
    const Verdict *verdict = &answer->verdict;
    int states = problem->state_count, count = verdict->time_count;
    if (count < 2 || !verdict->errors_by_time)
        return;
    report_chart(report, "States against a replay of the control", "t", "relative error", true);
    json_t *headings = json_pack("[s]", "t"), *table = json_owned(report->arena, json_pack("[o]", headings));
    int columns = count < TABLE_TIMES ? count : TABLE_TIMES;
    for (int s = 0; s < states; s++) {
        const char *name = problem->field_names[s];
        const double *errors = verdict->errors_by_time + s;
        report_series(report, (Series){name, SERIES_LINE, count, verdict->times, errors, states});
        json_t *row = json_pack("[o]", json_sprintf("error of %s", name));
        for (int column = 0; column < columns; column++) {
            size_t at = column * (count - 1) / (columns - 1);
            if (!s)
                json_array_append_new(headings, json_sprintf("%.4g", verdict->times[at]));
            json_array_append_new(row, json_sprintf("%.1e", errors[at * states]));
        }
        json_array_append_new(table, row);
    }
    report_table(report, table);
}

void figures_of_check(Report *report, const Answer *answer, int threads) {
    const Problem *problem = answer->problem;
    if (!has_reference(answer, 0))
        return;
    report_section(report, "The network against the grid",
                   text_format(report->arena,
                               "The grid solver (%s) shares only the problem file with the network.",
                               answer->verdict.grid ? answer->verdict.grid : "no grid was solved"));
    for (int f = 0; f < problem_adjoint_field(problem, 0) && has_reference(answer, f); f++) {
        Arena *scratch = arena_create(report->arena);
        View view = view_of(scratch, problem, f);
        double *differences = samples_evaluate(scratch, view.samples, answer->model, f, 1, threads);
        const double *reference =
            samples_evaluate(scratch, view.samples, answer->verdict.reference, f, 1, threads);
        for (size_t p = 0; p < view.samples->point_count; p++)
            differences[p] -= reference[p];
        draw(report, problem, &view, text_format(scratch, "Network minus grid: %s", view.title), "difference",
             differences);
        arena_free(scratch);
    }
    add_errors_by_time(report, answer);
}

// One measurement, drawn along time or else the first coordinate. A sensor is a value of the other
// coordinates.
typedef struct {
    double sensor[MAX_COORDINATES];
    double along, measured, solved;
} Reading;

static int compare_sensors(const Reading *a, const Reading *b) {
    for (int c = 0; c < MAX_COORDINATES; c++)
        if (a->sensor[c] != b->sensor[c])
            return a->sensor[c] < b->sensor[c] ? -1 : 1;
    return 0;
}

static int compare_readings(const void *first, const void *second) {
    const Reading *a = first, *b = second;
    int order = compare_sensors(a, b);
    return order ? order : (a->along > b->along) - (a->along < b->along);
}

static Reading *take_readings(Arena *arena, const Answer *answer, int state, int along, int threads,
                              int *count) {
    const Problem *problem = answer->problem;
    Evaluator *evaluator = evaluator_create(arena, answer->model, &answer->model->outputs[state], 1, threads);
    double point[MAX_INPUTS], share = fmin(1, (double)MOST_MEASUREMENTS / problem->measurement_count);
    for (int i = problem->coordinate_count; i < problem->input_count; i++)
        point[i] = input_middle(&problem->inputs[i]);
    Reading *readings = nullptr;
    for (int m = 0; m < problem->measurement_count; m++) {
        const Measurement *measurement = &problem->measurements[m];
        if (measurement->state != state || fmod(m * M_SQRT2, 1) >= share)
            continue;
        Reading reading = {.along = measurement->at[along], .measured = measurement->value};
        for (int c = 0; c < problem->coordinate_count; c++) {
            point[c] = measurement->at[c];
            reading.sensor[c] = c == along ? 0 : point[c];
        }
        evaluator_run(evaluator, point, 1, &reading.solved);
        PUSH(arena, readings, *count, reading);
    }
    if (readings)
        qsort(readings, *count, sizeof *readings, compare_readings);
    return readings;
}

static const char *sensor_name(Arena *arena, const Problem *problem, const Reading *reading, int along) {
    Place place = {((1U << problem->coordinate_count) - 1) & ~(1U << along), {0}};
    memcpy(place.at, reading->sensor, sizeof place.at);
    return place.fixed ? place_print(arena, problem, &place) : "measured";
}

// A series for each sensor, or one for all if the measurements are scattered.
static void add_sensors(Report *report, const Problem *problem, const Reading *readings, int count, int along,
                        bool residuals) {
    int sensor_count = 1;
    double *x = NEW(report->arena, double, 3 * count), *points = x + count, *line = points + count;
    for (int i = 0; i < count; i++) {
        sensor_count += i && compare_sensors(&readings[i - 1], &readings[i]);
        x[i] = readings[i].along;
        line[i] = readings[i].solved;
        points[i] = readings[i].measured - (residuals ? line[i] : 0);
    }
    bool scattered = sensor_count > MOST_SENSORS;
    for (int first = 0, end = 1; first < count; first = end++) {
        while (end < count && (scattered || !compare_sensors(&readings[first], &readings[end])))
            end++;
        const char *name =
            scattered ? "measured" : sensor_name(report->arena, problem, &readings[first], along);
        report_series(report, (Series){name, SERIES_POINTS, end - first, x + first, points + first, 1});
        if (!residuals)
            report_series(report,
                          (Series){scattered ? "solution" : nullptr, scattered ? SERIES_POINTS : SERIES_LINE,
                                   end - first, x + first, line + first, 1});
    }
}

void figures_of_data(Report *report, const Answer *answer, int threads) {
    const Problem *problem = answer->problem;
    int along = problem->time < 0 ? 0 : problem->time;
    report_section(
        report, "The measurements",
        "Residuals should look like noise. A pattern in them is something that the equations lack.");
    for (int s = 0; problem->measurement_count && s < problem->state_count; s++) {
        const char *name = problem->field_names[s], *x_label = problem->inputs[along].name;
        int count = 0;
        const Reading *readings = take_readings(report->arena, answer, s, along, threads, &count);
        if (!count)
            continue;
        report_chart(report, text_format(report->arena, "%s, measured and solved", name), x_label, name,
                     false);
        add_sensors(report, problem, readings, count, along, false);
        report_chart(report, text_format(report->arena, "Residuals of %s", name), x_label,
                     "measured minus solved", false);
        add_sensors(report, problem, readings, count, along, true);
    }
}
