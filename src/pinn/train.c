// The default trainer: a separable network, Gauss-Newton, and whatever continuation or fitting the problem
// needs.
#include <string.h>

#include "base/json.h"
#include "formula/calculus.h"
#include "pinn/corners.h"
#include "pinn/fit.h"
#include "pinn/turns.h"

typedef struct {
    Arena *arena, *result_arena;
    const Problem *problem;
    Logbook logbook;
    Continuation *continuation; // without unknowns
    Turns *turns;               // between that and the weak form
    Fit *fit;                   // with unknowns
    const Model *stored;        // by the run that this one resumes, and its cost
    double stored_cost;
} Training;

static TrainingOutcome train(void *self, double tol, double pause_after) {
    Training *training = self;
    training->logbook.pause_at = clock_seconds() + pause_after;
    return training->fit ? fit_run(training->fit, tol) : turns_run(training->turns, tol);
}

typedef struct {
    ExprPool *pool;
    const double *values;
} Fitted;

static const Expr *fitted_value(void *context, const Expr *node) {
    const Fitted *fitted = context;
    return node->kind == EXPR_SCALAR ? expr_number(fitted->pool, fitted->values[node->index]) : nullptr;
}

static const Model *model_of(Arena *arena, const Problem *problem, Approximation answer,
                             const double *unknowns) {
    Model *model = model_create(arena, pool_create(arena), problem->input_count);
    const Expr **fields = separable_add_to_model(answer.network, model);
    Fitted fitted = {model->pool, unknowns};
    for (int f = 0; f < problem->field_count; f++) {
        const Expr *formula = expr_rewrite(model->pool, answer.fields[f], fitted_value, &fitted);
        model_add_output(model, problem->field_names[f],
                         expr_substitute_fields(model->pool, formula, fields, nullptr));
    }
    return model;
}

static const char *state_of(Arena *arena, const Continuation *continuation, const Turns *turns, double cost) {
    json_t *state = json_owned(arena, continuation_to_json(continuation)), *unknowns = json_array();
    for (int k = 0; k < continuation->relaxer.problem->unknown_count; k++)
        json_array_append_new(unknowns, json_real(continuation->unknowns[k]));
    json_object_set_new(state, "unknowns", unknowns);
    json_t *weak = turns ? turns_to_json(turns) : nullptr;
    if (weak) {
        json_object_set_new(weak, "cost", isfinite(cost) ? json_real(cost) : json_null());
        json_object_set_new(state, "weak form", weak);
    }
    return json_write(arena, state, JSON_COMPACT).data;
}

static Trained result(void *self) {
    Training *training = self;
    const Problem *problem = training->problem;
    arena_free(training->result_arena);
    Arena *arena = training->result_arena = arena_create(training->arena);
    const Continuation *continuation = training->fit ? training->fit->accepted : training->continuation;
    double *errors = NEW(arena, double, problem->field_count);
    Approximation answer = training->fit ? learner_answer(continuation_answer(continuation, errors))
                                         : turns_answer(training->turns, errors);
    bool is_behind = training->turns && turns_are_behind(training->turns, errors);
    double cost = is_behind             ? training->stored_cost
                  : problem->cost_count ? probe_cost(arena, problem, answer, continuation->unknowns)
                                        : NAN;
    return (Trained){.model = is_behind ? training->stored
                                        : model_of(arena, problem, answer, continuation->unknowns),
                     .iterations = training->logbook.iterations,
                     .history = &training->logbook.history,
                     .cost = cost,
                     .errors = errors,
                     .unknowns = continuation->unknowns,
                     .std_errors = training->fit ? training->fit->std_errors : nullptr,
                     .state = state_of(arena, continuation, training->turns, cost)};
}

static void resume_logbook(Logbook *logbook, const Trained *resume) {
    History *history = &logbook->history;
    logbook->iterations = resume->iterations;
    logbook->random.state += (uint64_t)resume->iterations;
    for (int k = 0; resume->history && k < resume->history->name_count; k++)
        PUSH(history->arena, history->names, history->name_count, resume->history->names[k]);
    for (int k = 0; resume->history && k < resume->history->row_count; k++)
        PUSH(history->arena, history->rows, history->row_count, resume->history->rows[k]);
}

Trainer default_trainer(Arena *arena, const Problem *problem, Run *run, const Trained *resume) {
    Training *training = NEW(arena, Training, 1);
    *training = (Training){arena, .problem = problem,
                           .logbook = {run, 0, run->iterations, {.arena = arena}, 0, .random = {run->seed}}};
    json_t *state = resume ? json_read(arena, resume->state, strlen(resume->state)) : nullptr;
    double *unknowns = NEW(arena, double, problem->unknown_count);
    for (int k = 0; k < problem->unknown_count; k++)
        unknowns[k] = resume ? json_real_value(json_array_get(json_object_get(state, "unknowns"), k))
                             : problem->unknowns[k].guess;
    const json_t *weak = json_object_get(state, "weak form"), *cost = json_object_get(weak, "cost");
    training->stored = resume ? resume->model : nullptr;
    training->stored_cost = json_is_number(cost) ? json_number_value(cost) : NAN;
    if (resume)
        resume_logbook(&training->logbook, resume);

    Continuation *continuation = continuation_create(arena, &training->logbook, problem, unknowns, nullptr);
    corners_report(arena, continuation->learner->system, continuation->learner->natural, unknowns, run);
    for (int c = 0; c < problem->control_count; c++)
        if (continuation->relaxer.unpriced[c])
            run_note(run,
                     "%s has bounds but no price, so its optimum may jump between them. It is approached "
                     "through a shrinking price; "
                     "a network finds the instant of a jump only roughly, and --method grid finds it exactly",
                     problem->controls[c].name);
    if (resume)
        continuation_from_json(continuation, state);
    if (problem->unknown_count) {
        training->fit = fit_create(arena, &training->logbook, problem, continuation);
    } else {
        training->continuation = continuation;
        training->turns = turns_create(arena, continuation, weak);
    }
    return (Trainer){training, train, result};
}

const Problem *problem_off_balance(Arena *arena, const Problem *problem) {
    ExprPool *pool = problem->pool;
    const Scale *scales = relaxer_create(arena, problem, nullptr).scales;
    Problem *tilted = COPY(arena, Problem, problem, 1);
    tilted->controls = COPY(arena, Control, problem->controls, problem->control_count);
    for (int c = 0; c < problem->control_count; c++) {
        Control *control = &tilted->controls[c];
        Scale scale = scales[problem_control_field(problem, c)];
        const Expr *tilt = expr_number(pool, 0.3);
        for (int d = 0; d < problem->coordinate_count; d++) {
            const Input *input = &problem->inputs[d];
            const Expr *from_low = expr_sub(pool, expr_input(pool, d), expr_number(pool, input->low));
            if (control->of >> d & 1)
                tilt = expr_add(pool, tilt, expr_scale(pool, 0.3 / (input->high - input->low), from_low));
        }
        control->guess = expr_add(pool, control->guess ? control->guess : expr_number(pool, scale.offset),
                                  expr_scale(pool, scale.size / (c + 1), tilt));
    }
    return tilted;
}
