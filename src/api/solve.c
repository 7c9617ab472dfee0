// `solve`: train, check, and train on while the check asks for more.
#include <math.h>

#include "api/call.h"
#include "api/job.h"
#include "api/team.h"
#include "base/ranks.h"
#include "grid/form.h"

constexpr double first_checkpoint = 1;             // seconds
constexpr double longest_between_checkpoints = 10; // seconds
constexpr double first_check_share = 0.25;         // of the time limit, left for a check
constexpr double later_check_share = 0.05;         // of the time limit, left for a check
constexpr double finest_tol = 1e-14;
enum { MOST_FRUITLESS_ROUNDS = 2 };

typedef struct {
    Job *job;
    Trainer trainer;
    Checker *checker;      // null with --no-check
    bool grid_can_tell;    // so far
    double tol;            // asked of the trainer
    double check_reserve;  // seconds of the time limit that training leaves
    TrainingOutcome ended; // how training last ended
    bool out_of_time;
    bool off_balance; // the trainer has been given lopsided guesses
    Trained trained;
    Answer *nearest; // the best miss that a glance at the grid has seen, or null
    Arena *nearest_arena;
} Solver;

static Trainer start_trainer(Solver *solver) {
    Job *job = solver->job;
    const ModelFile *file = job_resume(job, "solve");
    Trained *resume = nullptr;
    if (file) {
        const char *state = json_string_value(json_object_get(file->details, "state"));
        bool paper = json_is_true(json_object_get(file->details, "paper"));
        if (!state || !file->history)
            fail(ERROR_INPUT, "the run in %s has no network to train on: resume it with --method grid",
                 job->options.output);
        if (paper != job->run.paper_preset)
            fail(ERROR_INPUT, "the run in %s was made with%s --preset paper: resume it in the same way",
                 job->options.output, paper ? "" : "out");
        solver->off_balance = json_is_true(json_object_get(file->details, "off_balance"));
        resume = NEW(job->arena, Trained, 1);
        *resume = (Trained){.model = file->model,
                            .iterations = json_integer_value(json_object_get(file->details, "iterations")),
                            .history = file->history,
                            .cost = NAN,
                            .state = state};
    }
    const Problem *problem =
        solver->off_balance ? problem_off_balance(job->arena, job->problem) : job->problem;
    return team_trainer(job->run.paper_preset ? paper_trainer : default_trainer, job->arena, problem,
                        &job->run, resume);
}

// With no verdict yet.
static Answer trained_answer(Arena *arena, const Solver *solver) {
    const Trained *trained = &solver->trained;
    json_t *details = json_pack("{sb sb sI ss}", "paper", solver->job->run.paper_preset, "off_balance",
                                solver->off_balance, "iterations", (json_int_t)trained->iterations, "state",
                                trained->state ? trained->state : "{}");
    return (Answer){
        .kind = "solve",
        .method = "pinn",
        .problem = solver->job->problem,
        .model = trained->model,
        .verdict = {.status = STATUS_UNCHECKED, .excess = NAN, .cost = NAN, .uncontrolled_cost = NAN},
        .iterations = trained->iterations,
        .history = trained->history,
        .unknowns = trained->unknowns,
        .std_errors = trained->std_errors,
        .details = json_owned(arena, details)};
}

static void save_checkpoint(Solver *solver) {
    if (!solver->job->folder)
        return;
    Arena *scratch = arena_create(solver->job->arena);
    Answer answer = trained_answer(scratch, solver);
    Text bytes = answer_model_file(scratch, &answer);
    folder_save_checkpoint(solver->job->folder, &bytes);
    arena_free(scratch);
}

static bool took_all_steps(const Solver *solver) {
    long asked = solver->job->run.iterations;
    return asked >= 0 && solver->trained.iterations >= asked;
}

static void keep_nearest(Solver *solver, Verdict verdict) {
    arena_free(solver->nearest_arena);
    Arena *arena = solver->nearest_arena = arena_create(solver->job->arena);
    Answer answer = trained_answer(arena, solver);
    answer.verdict = verdict;
    answer.verdict.cost = isnan(verdict.cost) ? solver->trained.cost : verdict.cost;
    answer = answer_copy(arena, &answer);
    solver->nearest = COPY(arena, Answer, &answer, 1);
}

// A glance at the grid costs less than another round on a large network, and may show that none is needed.
static bool is_decided_already(Solver *solver) {
    if (!solver->checker || !solver->grid_can_tell)
        return false;
    double started = clock_seconds();
    Verdict verdict = checker_judge(solver->checker, solver->trained.model, solver->trained.unknowns);
    solver->grid_can_tell = verdict.status != STATUS_UNCHECKED;
    if (verdict.status == STATUS_INACCURATE &&
        verdict.excess < (solver->nearest ? solver->nearest->verdict.excess : INFINITY))
        keep_nearest(solver, verdict);
    solver->job->check_seconds += clock_seconds() - started;
    solver->job->train_seconds -= clock_seconds() - started;
    return verdict.status == STATUS_VERIFIED || verdict.status == STATUS_INFEASIBLE;
}

static void train(Solver *solver) {
    Job *job = solver->job;
    double started = clock_seconds();
    bool is_long = false;
    job->run.time_limit = job->options.time_limit - solver->check_reserve;
    do {
        double pause_after =
            fmin(fmax(run_seconds(&job->run), first_checkpoint), longest_between_checkpoints);
        solver->ended = solver->trainer.run(solver->trainer.self, solver->tol, pause_after);
        solver->trained = solver->trainer.result(solver->trainer.self);
        is_long |= solver->ended == TRAINING_PAUSED || solver->ended == TRAINING_NEAR;
        if (is_long)
            save_checkpoint(solver);
        if (solver->ended == TRAINING_NEAR && is_decided_already(solver))
            solver->ended = TRAINING_CONVERGED;
    } while (solver->ended == TRAINING_PAUSED || solver->ended == TRAINING_NEAR);
    solver->out_of_time =
        solver->ended == TRAINING_STOPPED && !took_all_steps(solver) && run_must_stop(&job->run);
    job->run.time_limit = job->options.time_limit;
    job->train_seconds += clock_seconds() - started;
}

// Where the grid has not spoken, training's own estimate is all there is.
static void judge_by_training(Arena *arena, const Solver *solver, Answer *answer) {
    const Problem *problem = answer->problem;
    const double *errors = solver->trained.errors;
    Verdict *verdict = &answer->verdict;
    int worst = 0;
    for (int f = 1; errors && f < problem_adjoint_field(problem, 0); f++)
        worst = errors[f] > errors[worst] || isnan(errors[f]) ? f : worst;
    double tol = solver->job->run.tol, error = errors ? errors[worst] : NAN;
    if ((solver->out_of_time || solver->ended == TRAINING_STALLED) && !(error <= tol))
        verdict->status = STATUS_INACCURATE;

    Text message = {.arena = arena};
    text_add(&message, "%s", verdict->message ? verdict->message : "No check on the grid was asked for.");
    if (isfinite(error))
        text_add(&message, " By training's own estimate the error is %.1e, in %s; --tol is %g.", error,
                 problem->field_names[worst], tol);
    verdict->message = message.data;
    verdict->errors = (double *)errors;
    answer->errors_from_training = true;
}

static const char *advice(Arena *arena, const Solver *solver) {
    const Problem *problem = solver->job->problem;
    const char *way = took_all_steps(solver) ? "Training stopped at --iterations: raise that and add --resume"
                      : solver->out_of_time  ? "Training ran out of time: --resume trains on"
                      : solver->job->run.paper_preset
                          ? "Try the default preset"
                          : "More training does not help: try another --seed or a larger --tol";
    bool grid_takes_it =
        problem->input_count == problem->coordinate_count && !form_create(arena, problem)->fault;
    return text_format(arena, "%s%s.", way, grid_takes_it ? ", or try --method grid" : "");
}

static Answer judge(Arena *arena, Solver *solver) {
    Job *job = solver->job;
    Answer answer = trained_answer(arena, solver);
    Verdict *verdict = &answer.verdict;
    if (solver->checker && !run_interrupted(&job->run)) {
        double started = clock_seconds();
        *verdict = checker_judge(solver->checker, answer.model, answer.unknowns);
        job->check_seconds += clock_seconds() - started;
    }
    if (job->run.interrupted && verdict->status != STATUS_VERIFIED)
        verdict->status = STATUS_INTERRUPTED;
    if (isnan(verdict->cost))
        verdict->cost = solver->trained.cost;

    if (verdict->status == STATUS_INTERRUPTED)
        verdict->message =
            text_format(arena, "Stopped after %ld steps. Add --resume to go on.", answer.iterations);
    if (verdict->status == STATUS_UNCHECKED)
        judge_by_training(arena, solver, &answer);

    return answer;
}

// Trains on towards a tolerance that is smaller by the excess. Returns false if that took no step.
static bool train_on(Solver *solver, double excess) {
    long before = solver->trained.iterations;
    if (isfinite(excess))
        run_note(&solver->job->run, "The check finds %.2g times the error allowed: training on.", excess);
    do {
        solver->tol *= solver->out_of_time ? 1 : fmin(0.5, fmax(0.02, 0.5 / excess));
        train(solver);
    } while (solver->trained.iterations == before && solver->ended == TRAINING_CONVERGED &&
             solver->tol > finest_tol);
    return solver->trained.iterations > before;
}

static bool can_improve(const Solver *solver, const Answer *answer) {
    const Job *job = solver->job;
    bool reserve_is_spare =
        solver->out_of_time && run_seconds(&job->run) < job->options.time_limit - solver->check_reserve;
    return answer->verdict.status == STATUS_INACCURATE &&
           (solver->ended == TRAINING_CONVERGED || reserve_is_spare) && !solver->job->run.paper_preset &&
           !took_all_steps(solver);
}

// A miss is given up only for something that is known to be better, or to save the training so far.
static bool is_better(const Answer *later, double best_excess, Run *run) {
    if (later->verdict.status == STATUS_INACCURATE)
        return isnan(best_excess) || (!later->errors_from_training && later->verdict.excess < best_excess);
    return later->verdict.status != STATUS_UNCHECKED || !run_must_stop(run);
}

static Answer best_of_further_rounds(Solver *solver, Answer latest) {
    Job *job = solver->job;
    Answer best = latest;
    bool best_is_latest = true;
    solver->check_reserve = fmax(2 * job->check_seconds, later_check_share * job->options.time_limit);
    for (int fruitless = 0; fruitless < MOST_FRUITLESS_ROUNDS && can_improve(solver, &latest);) {
        if (best_is_latest)
            best = answer_copy(job->arena, &latest);
        if (!train_on(solver, latest.verdict.excess))
            break;
        latest = judge(job->arena, solver);
        fruitless = latest.verdict.excess < 0.8 * best.verdict.excess ? 0 : fruitless + 1;
        best_is_latest = is_better(&latest, best.verdict.excess, &job->run);
        if (best_is_latest)
            best = latest;
    }
    return best;
}

// The optimality system holds at a saddle too, so more training cannot leave one. A new start can.
static Answer best_of_two_starts(Solver *solver, Answer first) {
    Job *job = solver->job;
    if (!first.verdict.at_saddle || solver->off_balance || job->run.paper_preset ||
        job->run.iterations >= 0 || ranks_count() > 1 || run_must_stop(&job->run))
        return best_of_further_rounds(solver, first);
    Answer kept = answer_copy(job->arena, &first);
    run_note(&job->run, "The check finds a saddle of the cost: starting again from lopsided controls.");
    solver->off_balance = true;
    solver->trainer =
        default_trainer(job->arena, problem_off_balance(job->arena, job->problem), &job->run, nullptr);
    train(solver);
    Answer second = best_of_further_rounds(solver, judge(job->arena, solver));
    return is_better(&second, kept.verdict.excess, &job->run) ? second : kept;
}

// So that --resume goes on from where training ended.
static Answer with_training_of(Answer answer, const Answer *later) {
    answer.iterations = later->iterations;
    answer.history = later->history;
    answer.details = later->details;
    return answer;
}

static Outcome solve_by_network(Job *job) {
    Solver solver = {.job = job, .grid_can_tell = true, .tol = job->run.tol};
    if (!job->options.no_check) {
        solver.checker = checker_create(job->arena, job->problem, &job->run);
        solver.check_reserve = first_check_share * job->options.time_limit;
    }
    job_open_device(job);
    solver.trainer = start_trainer(&solver);
    job->train_seconds = run_seconds(&job->run);
    train(&solver);
    Answer answer = best_of_two_starts(&solver, judge(job->arena, &solver));
    if (solver.nearest && !is_better(&answer, solver.nearest->verdict.excess, &job->run))
        answer = with_training_of(*solver.nearest, &answer);
    if (answer.verdict.status == STATUS_INACCURATE)
        answer.verdict.message =
            text_format(job->arena, "%s %s", answer.verdict.message, advice(job->arena, &solver));
    return answer_outcome(job->arena, &answer, &job->run);
}

static Outcome solve(Job *job) {
    if (job->options.method == PINNACE_METHOD_PINN)
        return solve_by_network(job);
    if (job->run.paper_preset)
        fail(ERROR_INPUT,
             "--preset paper chooses a network, and --method grid has none: leave one of them out");
    job_require_cpu(job, "--method grid");
    const ModelFile *earlier = job_resume(job, "solve");
    GridAnswer found =
        grid_method_solve(job->arena, job->problem, &job->run, earlier ? earlier->model : nullptr);
    return job_grid_outcome(job, "solve", &found);
}

pinnace_result *pinnace_solve(const pinnace_problem *problem, const pinnace_options *options,
                              pinnace_error *error) {
    return job_run_on_ranks(solve, problem, options, error);
}
