// `surrogate`, and the use of its result.
#include "api/surrogate.h"

#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "output/feedback_outcome.h"
#include "output/samples.h"
#include "output/summary.h"
#include "surrogate/replay.h"

enum { COMPARED_POINTS = 8192 };
constexpr double TRAINING_SHARE = 0.75; // of the time limit
constexpr double GRID_SHARE = 0.25;     // of --tol

static Outcome train_surrogate(Job *job) {
    require_feedback(job->problem, "surrogate");
    job_open_device(job);
    job->run.time_limit *= job->options.no_check ? 1 : TRAINING_SHARE;
    Surrogate surrogate = surrogate_train(job->arena, job->problem, &job->run);
    job->run.time_limit = job->options.time_limit;
    job->train_seconds = run_seconds(&job->run);
    SurrogateVerdict verdict = surrogate_judge(job->arena, &surrogate, &job->run, !job->options.no_check);
    job->check_seconds = job->options.no_check ? 0 : run_seconds(&job->run) - job->train_seconds;
    return surrogate_outcome(job->arena, &surrogate, &verdict, &job->run);
}

pinnace_result *pinnace_surrogate(const pinnace_problem *problem, const pinnace_options *options,
                                  pinnace_error *error) {
    return job_run(train_surrogate, problem, options, error);
}

Surrogate surrogate_load(Arena *arena, const Problem *problem, const char *folder, Run *run) {
    Bundle bundle = folder_read(arena, folder);
    const Text *model = bundle_find(&bundle, MODEL_FILE), *summary = bundle_find(&bundle, SUMMARY_FILE);
    ModelFile file = model_file_read(arena, problem->pool, text_format(arena, "%s/" MODEL_FILE, folder),
                                     model->data, model->length);
    if (strcmp(file.kind, "surrogate") != 0)
        fail(ERROR_INPUT, "%s comes from `%s`: give --surrogate a result of `pinnace surrogate`", folder,
             file.kind);
    const Problem *trained = problem_parse(arena, &file.source);
    require_feedback(trained, "surrogate");
    const char *difference = plant_difference(problem, trained);
    if (difference)
        fail(ERROR_INPUT,
             "%s is the surrogate of another plant: it differs from %s in its %s. Train a new one.", folder,
             problem->source.name, difference);
    const json_t *verdict = json_read(arena, summary->data, summary->length);
    if (run && summary_status(verdict) != STATUS_VERIFIED)
        run_note(run, "warning: the surrogate in %s is %s: %s", folder, json_text_at(verdict, "status"),
                 json_text_at(verdict, "message"));
    Surrogate surrogate = surrogate_open(arena, problem, file.model, file.details);
    const json_t *errors = json_object_get(verdict, "errors");
    for (int s = 0; surrogate.trunk && s < trained->state_count; s++)
        surrogate.drift =
            fmax(surrogate.drift, json_figure_value(json_object_get(errors, trained->field_names[s])));
    return surrogate;
}

Surrogate surrogate_of_job(Job *job) {
    const char *folder = job->options.surrogate, *output = job->options.output;
    struct stat read, written;
    if (output && !stat(folder, &read) && !stat(output, &written) && read.st_dev == written.st_dev &&
        read.st_ino == written.st_ino)
        fail(ERROR_INPUT, "the result would replace the surrogate in %s: name another folder with -o",
             folder);
    return surrogate_load(job->arena, job->problem, folder, &job->run);
}

static double *states_at(Job *job, const Model *model, const double *points) {
    int count = job->problem->state_count;
    double *values = NEW(job->arena, double, (size_t)COMPARED_POINTS *count);
    evaluator_run(evaluator_create(job->arena, model, model->outputs, count, job->run.threads), points,
                  COMPARED_POINTS, values);
    return values;
}

// The same control on the grid, whose own error counts against the surrogate.
static Verdict judge_replay(Job *job, const Model *replay, const Model *controls) {
    const Problem *problem = job->problem;
    job->run.tol *= GRID_SHARE;
    GridAnswer grid = grid_method_simulate(job->arena, problem, &job->run, controls);
    job->run.tol = job->options.tol;
    Verdict verdict = {.status = job->run.interrupted ? STATUS_INTERRUPTED : STATUS_UNCHECKED,
                       .message =
                           text_format(job->arena, "The grid could not check this run of the surrogate. %s",
                                       grid.verdict.message),
                       .excess = NAN,
                       .cost = grid.verdict.cost,
                       .uncontrolled_cost = NAN};
    if (!grid.verdict.errors)
        return verdict;
    const double *points = scattered_points(job->arena, problem, COMPARED_POINTS);
    const double *got = states_at(job, replay, points), *want = states_at(job, grid.model, points);
    double least = 0, most = 0;
    verdict.errors = NEW(job->arena, double, problem->state_count + problem->control_count);
    for (int s = 0; s < problem->state_count; s++) {
        double error = relative_error(got + s, want + s, nullptr, COMPARED_POINTS, problem->state_count,
                                      start_size(problem, s));
        verdict.errors[s] = error;
        least = fmax(least, isnan(error) ? INFINITY : error - grid.verdict.errors[s]);
        most = error + grid.verdict.errors[s] <= most ? most : error + grid.verdict.errors[s];
    }
    if (least > job->run.tol || most <= job->run.tol || grid.verdict.status == STATUS_VERIFIED) {
        verdict.status = most <= job->run.tol ? STATUS_VERIFIED : STATUS_INACCURATE;
        verdict.message = text_format(
            job->arena, "The surrogate is within %.1e of the grid under this control; --tol is %g.%s", most,
            job->run.tol, most <= job->run.tol ? "" : " Leave out --surrogate to use the grid.");
    }
    return verdict;
}

Outcome simulate_on_surrogate(Job *job, const Model *controls) {
    require_feedback(job->problem, "simulate --surrogate");
    Surrogate surrogate = surrogate_of_job(job);
    const Model *replay = surrogate_replay(job->arena, &surrogate, controls);
    job->train_seconds = run_seconds(&job->run);
    Answer answer = {"simulate", "pinn", job->problem, replay,
                     .verdict = judge_replay(job, replay, controls)};
    job->check_seconds = run_seconds(&job->run) - job->train_seconds;
    return answer_outcome(job->arena, &answer, &job->run);
}
