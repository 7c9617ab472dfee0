#include "output/feedback_outcome.h"

#include "model/model_file.h"
#include "output/report.h"
#include "output/summary.h"
#include "output/tables.h"

enum { SHOWN_PERIODS = 40, SHOWN_PROFILES = 4 };

// States along the line of line_points, period by period.
typedef struct {
    const Problem *problem;
    int along; // its coordinate, or -1
    const double *times;
    double positions[LINE_POINTS];
} Line;

static Line line_create(Arena *arena, const Problem *problem, int periods) {
    double points[LINE_POINTS * MAX_COORDINATES], *times = NEW(arena, double, periods + 1);
    for (int p = 0; p <= periods; p++)
        times[p] = problem->inputs[problem->time].low + p * problem->feedback->period;
    Line line = {problem, line_points(problem, nullptr, points), times + 1, {0}};
    for (int p = 0; line.along >= 0 && p < LINE_POINTS; p++)
        line.positions[p] = points[p * problem->coordinate_count + line.along];
    return line;
}

static const char *point_name(Report *report, const Line *line, int point) {
    return line->along < 0 ? "value"
                           : text_format(report->arena, "%s = %g", line->problem->inputs[line->along].name,
                                         line->positions[point]);
}

// The ends and the middle of the line; `dashed`, unless it is null, is laid out as `values`.
static void chart_probes(Report *report, const Line *line, const char *title, const char *state, int periods,
                         size_t stride, const double *values, const double *dashed) {
    report_chart(report, title, "t", state, false);
    for (int point = 0; point < (line->along < 0 ? 1 : LINE_POINTS); point += LINE_POINTS / 2) {
        report_series(report, (Series){point_name(report, line, point), SERIES_LINE, periods, line->times,
                                       values + point, stride});
        if (dashed)
            report_series(report,
                          (Series){nullptr, SERIES_DASHED, periods, line->times, dashed + point, stride});
    }
}

static void map_line(Report *report, const Line *line, const char *title, int periods, size_t stride,
                     const double *values) {
    if (line->along < 0 || periods < 2)
        return;
    const Input *space = &line->problem->inputs[line->along];
    report_map(report, title, (MapAxis){"t", line->times[0], line->times[periods - 1], periods, stride},
               (MapAxis){space->name, space->low, space->high, LINE_POINTS, 1}, (MapAxis){0}, values);
}

static void chart_profiles(Report *report, const Line *line, const char *state, size_t stride,
                           const double *values, const double *dashed) {
    if (line->along < 0)
        return;
    report_chart(report, "Profiles", line->problem->inputs[line->along].name, state, false);
    for (int shown = 0, p = 0; shown < SHOWN_PROFILES; shown++, p = 3 * p + 2) {
        const char *name = text_format(report->arena, "t = %g", line->times[p]);
        report_series(report,
                      (Series){name, SERIES_LINE, LINE_POINTS, line->positions, values + p * stride, 1});
        report_series(report,
                      (Series){nullptr, SERIES_DASHED, LINE_POINTS, line->positions, dashed + p * stride, 1});
    }
}

static void figures_of_surrogate(Report *report, const Problem *problem, const SurrogateVerdict *verdict) {
    Rows network = verdict->network.values, grid = verdict->grid.values;
    Line line = line_create(report->arena, problem, CHAIN_PERIODS);
    report_section(report, "The surrogate against the grid",
                   "From the initial condition, under a control that is drawn afresh in each period. The "
                   "surrogate (solid) "
                   "is fed only its own readings; the grid is dashed.");
    double *difference = NEW(report->arena, double, (size_t)CHAIN_PERIODS *grid.width);
    for (int i = 0; i < CHAIN_PERIODS * grid.width; i++)
        difference[i] = network.values[i] - grid.values[i];
    for (int s = 0; s < problem->state_count; s++) {
        const char *state = problem->field_names[s];
        int first = s * (grid.width / problem->state_count);
        chart_probes(report, &line, "The first periods", state, SHOWN_PERIODS, grid.width,
                     network.values + first, grid.values + first);
        chart_profiles(report, &line, state, grid.width, network.values + first, grid.values + first);
        map_line(report, &line, text_format(report->arena, "%s on the surrogate", state), SHOWN_PERIODS,
                 grid.width, network.values + first);
        map_line(report, &line, text_format(report->arena, "%s on the grid", state), SHOWN_PERIODS,
                 grid.width, grid.values + first);
        chart_probes(report, &line, "The surrogate less the grid, over the whole chain", state, CHAIN_PERIODS,
                     grid.width, difference + first, nullptr);
    }
}

// Ends it with the problem's text, and adds it to the bundle.
static void finish_report(Bundle *bundle, Report *report, const Problem *problem) {
    report_section(report, "The problem", nullptr);
    report_code(report, problem->source.text);
    bundle_add(bundle, REPORT_FILE, report_html(report));
}

Outcome surrogate_outcome(Arena *arena, const Surrogate *surrogate, const SurrogateVerdict *verdict,
                          const Run *run) {
    const Problem *problem = surrogate->problem;
    Outcome outcome = {summary_create(arena, "surrogate", "pinn", problem, run, verdict->status,
                                      verdict->message, surrogate->history->row_count),
                       {.arena = arena}};
    summary_put_figures(outcome.summary, "errors", problem->field_names, verdict->errors,
                        problem->state_count);
    ModelFile file = {"surrogate", problem->source, surrogate->model, surrogate->history,
                      surrogate_details(arena, surrogate)};
    bundle_add(&outcome.bundle, MODEL_FILE, model_file_write(arena, &file));
    tables_add_history(&outcome.bundle, surrogate->history);
    Report report = report_create(arena, outcome.summary);
    if (verdict->errors)
        figures_of_surrogate(&report, problem, verdict);
    report_history(&report, "History", surrogate->history);
    finish_report(&outcome.bundle, &report, problem);
    return outcome;
}

static void put_contest(json_t *summary, const Contest *contest) {
    json_t *controllers = json_object();
    for (const Contender *c = contest->contenders; c < contest->contenders + CONTENDERS; c++) {
        json_t *entry =
            !c->took_part
                ? json_pack("{sn sn sn sn}", "cost", "switches", "mean", "std")
                : json_pack("{so si so so so}", "cost", json_figure(c->cost), "switches", c->switches, "mean",
                            json_figure(c->quantity.mean), "std", json_figure(c->quantity.deviation),
                            "settled_cost_rate", json_figure(c->settled_cost));
        if (c->note)
            json_object_set_new(entry, c->took_part ? "note" : "does_not_apply", json_text(c->note));
        json_object_set_new(controllers, c->name, entry);
    }
    json_object_set_new(summary, "cost", json_figure(contest->contenders[DQN].cost));
    json_object_set_new(summary, "controllers", controllers);
}

// The policy's episode: at the start of each period, the controls that it chose and the readings that it saw.
static Text episode_csv(Arena *arena, const Task *task, const Episode *episode) {
    const Problem *problem = task->problem;
    int sensors = problem->feedback->sensor_count;
    Text csv = {.arena = arena};
    text_add(&csv, "t");
    for (int c = 0; c < problem->control_count; c++)
        text_add(&csv, ",%s", problem->controls[c].name);
    for (int r = 0; r < reading_count(problem); r++)
        text_add(&csv, ",%s.%d", problem->field_names[r / sensors], r % sensors);
    text_add(&csv, "\n");
    double before[MAX_INPUTS];
    Start start = start_of_test(problem);
    start_readings(&start, problem->feedback->sensors, sensors, before);
    for (int p = 0; p < episode->survived && p < episode->readings.count; p++) {
        text_add(&csv, "%.12g,", problem->inputs[problem->time].low + p * problem->feedback->period);
        tables_add_row(&csv, rows_at(task->actions, episode->actions[p]), problem->control_count,
                       p ? rows_at(episode->readings, p - 1) : before, reading_count(problem));
    }
    return csv;
}

static int shown_periods(const Episode *episode) {
    return episode->survived < episode->lines.count ? episode->survived : episode->lines.count;
}

static void chart_quantities(Report *report, const Line *line, const Contest *contest, bool settled) {
    bool has_quantity = !isnan(contest->set_point);
    int periods = contest->contenders[DQN].episode.lines.count,
        first = settled ? periods - (periods + 3) / 4 : 0;
    report_chart(report, settled ? "The last quarter" : "From the start", "t",
                 has_quantity ? "controlled quantity" : "cost rate", false);
    for (const Contender *c = contest->contenders; c < contest->contenders + CONTENDERS; c++)
        if (shown_periods(&c->episode) > first)
            report_series(report,
                          (Series){c->name, SERIES_LINE, shown_periods(&c->episode) - first,
                                   line->times + first,
                                   (has_quantity ? c->episode.quantities : c->episode.costs) + first, 1});
    if (has_quantity)
        report_series(report, (Series){"set-point", SERIES_DASHED, 2,
                                       (double[]){line->times[first], line->times[periods - 1]},
                                       (double[]){contest->set_point, contest->set_point}, 1});
}

static void figures_of_contender(Report *report, const Line *line, const Task *task,
                                 const Contender *contender) {
    const Problem *problem = task->problem;
    const Episode *episode = &contender->episode;
    int periods = shown_periods(episode);
    report_section(report, contender->name, contender->note);
    for (int s = 0; s < problem->state_count && periods; s++) {
        const double *values = episode->lines.values + s * LINE_POINTS;
        chart_probes(report, line, "", problem->field_names[s], periods, episode->lines.width, values,
                     nullptr);
        map_line(report, line, problem->field_names[s], periods, episode->lines.width, values);
    }
    double *levels = NEW(report->arena, double, periods);
    for (int c = 0; c < problem->control_count && periods; c++) {
        for (int p = 0; p < periods; p++)
            levels[p] = rows_at(task->actions, episode->actions[p])[c];
        report_chart(report, "", "t", problem->controls[c].name, false);
        report_series(report,
                      (Series){problem->controls[c].name, SERIES_STEPS, periods, line->times - 1, levels, 1});
    }
}

static void figures_of_contest(Report *report, const Task *task, const Contest *contest) {
    Line line = line_create(report->arena, task->problem, contest->contenders[DQN].episode.lines.count);
    report_section(report, "The test episode",
                   "Every controller on the same fine grid, from the initial condition.");
    chart_quantities(report, &line, contest, false);
    chart_quantities(report, &line, contest, true);
    for (const Contender *c = contest->contenders; c < contest->contenders + CONTENDERS; c++)
        figures_of_contender(report, &line, task, c);
}

Outcome learning_outcome(Arena *arena, const Lessons *lessons, const Run *run) {
    const Problem *problem = lessons->task->problem;
    const Learnt *learnt = &lessons->learnt;
    Outcome outcome = {
        summary_create(arena, "learn", "dqn", problem, run, lessons->status, lessons->message, learnt->steps),
        {.arena = arena}};
    json_object_set_new(outcome.summary, "plant", json_string(lessons->plant));
    json_object_set_new(outcome.summary, "steps_per_second",
                        json_figure((double)learnt->steps / learnt->seconds));
    json_object_set_new(outcome.summary, "plant_periods_per_second", json_figure(lessons->plant_speed));
    ModelFile file = {"learn", problem->source, learnt->policy, learnt->history, nullptr};
    bundle_add(&outcome.bundle, MODEL_FILE, model_file_write(arena, &file));
    tables_add_history(&outcome.bundle, learnt->history);
    if (lessons->contest) {
        put_contest(outcome.summary, lessons->contest);
        bundle_add(&outcome.bundle, "solution.csv",
                   episode_csv(arena, lessons->task, &lessons->contest->contenders[DQN].episode));
    }
    Report report = report_create(arena, outcome.summary);
    if (lessons->contest)
        figures_of_contest(&report, lessons->task, lessons->contest);
    report_history(&report, "The learning curve", learnt->history);
    finish_report(&outcome.bundle, &report, problem);
    return outcome;
}
