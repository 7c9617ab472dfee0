#include "output/answer.h"

#include <math.h>

#include "kernel/program.h"
#include "model/model_file.h"
#include "output/figures.h"
#include "output/summary.h"
#include "output/tables.h"
#include "pinn/scales.h"

enum { EXACT_POINTS = 4096 };

// [output]: NaN where there is no exact formula. Null if there is none at all.
static const double *exact_errors(Arena *arena, const Answer *answer, int threads) {
    const Problem *problem = answer->problem;
    const Model *model = answer->model;
    bool any = false;
    for (int f = 0; f < model->output_count; f++)
        any |= problem->exact[f] != nullptr;
    if (!any)
        return nullptr;
    const Scale *scales = scales_estimate(arena, system_derive(arena, problem), answer->unknowns);
    const double *points = scattered_points(arena, problem, EXACT_POINTS);
    double *errors = NEW(arena, double, model->output_count);
    double *got = NEW(arena, double, EXACT_POINTS), *wanted = NEW(arena, double, 2 * EXACT_POINTS);
    for (int f = 0; f < model->output_count; f++) {
        errors[f] = NAN;
        if (!problem->exact[f])
            continue;
        const Expr *formulas[] = {problem->exact[f], problem_volume_weight(problem)};
        formulas_at_points(arena, formulas, LENGTH(formulas), points, problem->input_count, EXACT_POINTS,
                           wanted);
        evaluator_run(evaluator_create(arena, model, &model->outputs[f], 1, threads), points, EXACT_POINTS,
                      got);
        errors[f] = relative_error(got, wanted, wanted + EXACT_POINTS, EXACT_POINTS, 1, scales[f].size);
    }
    return errors;
}

static void put_constant_controls(Arena *arena, json_t *summary, const Answer *answer) {
    const Problem *problem = answer->problem;
    const Samples *middle = samples_create(arena, problem, (int[MAX_COORDINATES]){0});
    double *values = NEW(arena, double, problem->control_count);
    for (int c = 0; c < problem->control_count; c++)
        values[c] = problem->controls[c].of ? NAN
                                            : *samples_evaluate(arena, middle, answer->model,
                                                                problem_control_field(problem, c), 1, 1);
    summary_put_figures(summary, "constant_controls", problem->field_names + problem->state_count, values,
                        problem->control_count);
}

static void put_unknowns(json_t *summary, const Answer *answer) {
    const Problem *problem = answer->problem;
    if (!answer->unknowns || !problem->unknown_count)
        return;
    json_t *unknowns = json_object();
    for (int u = 0; u < problem->unknown_count; u++)
        json_object_set_new(unknowns, problem->unknowns[u].name,
                            json_pack("{so so}", "value", json_figure(answer->unknowns[u]), "std_error",
                                      json_figure(answer->std_errors ? answer->std_errors[u] : NAN)));
    json_object_set_new(summary, "unknowns", unknowns);
}

static void put_limits(Arena *arena, json_t *summary, const Answer *answer) {
    const Problem *problem = answer->problem;
    if (!answer->verdict.violations || !problem->limit_count)
        return;
    json_t *limits = json_array();
    json_object_set_new(summary, "limits", limits);
    for (int l = 0; l < problem->limit_count; l++) {
        const Placed *limit = &problem->limits[l];
        const char *place = place_print(arena, problem, &limit->place);
        json_array_append_new(limits,
                              json_pack("{so ss so}", "limit", json_text(limit->origin.text), "place", place,
                                        "violation", json_figure(answer->verdict.violations[l])));
    }
}

static void fill_summary(Arena *scratch, json_t *summary, const Answer *answer, int threads) {
    const Verdict *verdict = &answer->verdict;
    const char *const *names = answer->problem->field_names;
    int count = answer->model->output_count;
    json_object_set_new(summary, "cost", json_figure(verdict->cost));
    if (isfinite(verdict->uncontrolled_cost))
        json_object_set_new(summary, "uncontrolled_cost", json_real(verdict->uncontrolled_cost));
    put_constant_controls(scratch, summary, answer);
    put_unknowns(summary, answer);
    summary_put_figures(summary, "errors", names, verdict->errors, count);
    if (json_object_get(summary, "errors"))
        json_object_set_new(summary, "errors_from",
                            json_string(answer->errors_from_training ? "training" : "grid"));
    summary_put_figures(summary, "grid_errors", names, verdict->grid_errors, count);
    summary_put_figures(summary, "exact_errors", names, exact_errors(scratch, answer, threads), count);
    put_limits(scratch, summary, answer);
    if (verdict->grid)
        json_object_set_new(summary, "grid", json_text(verdict->grid));
}

Text answer_model_file(Arena *arena, const Answer *answer) {
    return model_file_write(arena, &(ModelFile){answer->kind, answer->problem->source, answer->model,
                                                answer->history, answer->details});
}

static ModelFile copy_through_file(Arena *arena, const Answer *answer) {
    Text bytes = answer_model_file(arena, answer);
    return model_file_read(arena, pool_create(arena), MODEL_FILE, bytes.data, bytes.length);
}

static double *copy_numbers(Arena *arena, const double *numbers, int count) {
    return numbers ? COPY(arena, double, numbers, count) : nullptr;
}

static const char *copy_text(Arena *arena, const char *text) {
    return text ? text_format(arena, "%s", text) : nullptr;
}

Answer answer_copy(Arena *arena, const Answer *answer) {
    const Problem *problem = answer->problem;
    ModelFile file = copy_through_file(arena, answer);
    Answer copy = *answer;
    copy.model = file.model;
    copy.history = file.history;
    copy.details = file.details;
    copy.unknowns = copy_numbers(arena, copy.unknowns, problem->unknown_count);
    copy.std_errors = copy_numbers(arena, copy.std_errors, problem->unknown_count);

    Verdict *verdict = &copy.verdict;
    verdict->message = copy_text(arena, verdict->message);
    verdict->grid = copy_text(arena, verdict->grid);
    verdict->errors = copy_numbers(arena, verdict->errors, copy.model->output_count);
    verdict->grid_errors = copy_numbers(arena, verdict->grid_errors, copy.model->output_count);
    verdict->violations = copy_numbers(arena, verdict->violations, problem->limit_count);
    verdict->times = copy_numbers(arena, verdict->times, verdict->time_count);
    verdict->errors_by_time =
        copy_numbers(arena, verdict->errors_by_time, verdict->time_count * problem->state_count);
    if (verdict->reference)
        verdict->reference =
            copy_through_file(arena, &(Answer){.kind = "", .problem = problem, .model = verdict->reference})
                .model;
    return copy;
}

Outcome answer_outcome(Arena *arena, const Answer *answer, const Run *run) {
    Outcome outcome = {summary_create(arena, answer->kind, answer->method, answer->problem, run,
                                      answer->verdict.status, answer->verdict.message, answer->iterations),
                       {.arena = arena}};
    fill_summary(arena, outcome.summary, answer, run->threads);
    bundle_add(&outcome.bundle, MODEL_FILE, answer_model_file(arena, answer));
    tables_add_solution(&outcome.bundle, answer->problem, answer->model, run->threads);
    tables_add_history(&outcome.bundle, answer->history);

    Report report = report_create(arena, outcome.summary);
    report_problem(&report, answer->problem);
    figures_of_fields(&report, answer, run->threads);
    figures_of_data(&report, answer, run->threads);
    figures_of_check(&report, answer, run->threads);
    report_history(&report, "History", answer->history);
    bundle_add(&outcome.bundle, REPORT_FILE, report_html(&report));
    return outcome;
}
