#include "pinn/turns.h"

enum { MOST_WEAK_STARTS = 4 };
// In seconds of one core, as Logbook counts work: a smooth problem is solved before the weak form has a turn.
constexpr double HEAD_START = 0.15;
constexpr double ARRIVING = 4; // within this many tolerances, the strong form gets as many head starts
constexpr double LEADERS_SHARE = 3;
constexpr double MOST_SHARE = 20;
// A nonlinear problem needs a start that is this near, unless the strong form cannot find one.
constexpr double GOOD_START = 0.1;
constexpr double PATIENCE = 0.15;
// The strong form's estimate is too low where it has most trouble.
constexpr double STRONG_DOUBT = 2;
// Below this the weak form's basis and quadrature are not exact enough.
constexpr double FINEST_WEAK_TOL = 1e-5;

typedef enum { FORM_STRONG, FORM_WEAK, FORM_COUNT } FormKind;

typedef struct {
    double work;     // done; the leader's counts for less
    double distrust; // how many times its own estimate the check has found its error to be
    bool stalled;
} Runner;

struct Turns {
    Arena *arena;
    Continuation *continuation;
    Finish *finish;
    const json_t *saved;
    Runner runners[FORM_COUNT];
    FormKind shown; // whose answer stands
    int weak_starts;
    double tol, asked;         // the first that was asked, and the last
    double strong_work;        // in all
    double work_at_weak_start; // of the strong form
    double *errors;
};

Turns *turns_create(Arena *arena, Continuation *continuation, const json_t *saved) {
    Turns *turns = NEW(arena, Turns, 1);
    *turns = (Turns){arena, continuation, .saved = saved, .runners = {{.distrust = 1}, {.distrust = 1}},
                     .errors = NEW(arena, double, continuation->relaxer.problem->field_count)};
    return turns;
}

static Approximation answer_of(const Turns *turns, FormKind form, double *errors) {
    return form == FORM_WEAK ? finish_answer(turns->finish, errors)
                             : learner_answer(continuation_answer(turns->continuation, errors));
}

static double error_of(const Turns *turns, FormKind form) {
    if (form == FORM_WEAK && !turns->finish)
        return INFINITY;
    answer_of(turns, form, turns->errors);
    return worst_error(turns->continuation->relaxer.problem, turns->errors) * turns->runners[form].distrust;
}

static FormKind leader(const Turns *turns) {
    return error_of(turns, FORM_WEAK) < STRONG_DOUBT * error_of(turns, FORM_STRONG) ? FORM_WEAK : FORM_STRONG;
}

// After a failure, it waits until the strong form has worked as much again and more.
static bool may_start_weak(const Turns *turns) {
    const Continuation *continuation = turns->continuation;
    const Runner *strong = &turns->runners[FORM_STRONG];
    if (turns->weak_starts == MOST_WEAK_STARTS || turns->strong_work == 0 || continuation->progress < 1)
        return false;
    if (turns->weak_starts)
        return continuation->relaxer.nonlinear && finish_failed(turns->finish) &&
               turns->strong_work > (strong->stalled ? 1 : 3) * turns->work_at_weak_start;
    bool is_arriving = error_of(turns, FORM_STRONG) < ARRIVING * turns->tol;
    bool is_due = turns->strong_work >= HEAD_START * (is_arriving ? ARRIVING : 1) ||
                  continuation->relaxer.needs_sharpening || turns->saved;
    return strong->stalled ||
           (turns->tol >= FINEST_WEAK_TOL && is_due &&
            (!continuation->relaxer.nonlinear || continuation->learner->estimator->worst < GOOD_START ||
             turns->strong_work > PATIENCE));
}

static void start_weak(Turns *turns) {
    const Continuation *continuation = turns->continuation;
    finish_free(turns->finish);
    turns->finish = finish_create(turns->arena, continuation->logbook, &continuation->relaxer,
                                  continuation_answer(continuation, turns->errors),
                                  turns->weak_starts ? nullptr : turns->saved);
    turns->weak_starts = turns->finish ? turns->weak_starts + 1 : MOST_WEAK_STARTS;
    turns->work_at_weak_start = turns->strong_work;
    turns->runners[FORM_WEAK] = (Runner){turns->runners[FORM_STRONG].work - HEAD_START, .distrust = 1};
}

// FORM_COUNT if both have stalled.
static FormKind next_form(Turns *turns) {
    const Runner *strong = &turns->runners[FORM_STRONG], *weak = &turns->runners[FORM_WEAK];
    if (may_start_weak(turns))
        start_weak(turns);
    if (turns->finish && !weak->stalled)
        return strong->stalled || weak->work <= strong->work ? FORM_WEAK : FORM_STRONG;
    return strong->stalled ? FORM_COUNT : FORM_STRONG;
}

// The leader's work counts for this many times less.
static double share_of(const Turns *turns, FormKind form) {
    double lead = STRONG_DOUBT * error_of(turns, FORM_STRONG) / error_of(turns, FORM_WEAK);
    lead = form == FORM_WEAK ? lead : 1 / lead;
    if (form == FORM_WEAK && !isfinite(error_of(turns, FORM_WEAK)))
        return MOST_SHARE; // its first levels are cheap
    return lead >= 1 ? fmin(LEADERS_SHARE * lead, MOST_SHARE) : 1;
}

// One round or one step.
static TrainingOutcome take_turn(Turns *turns, FormKind form) {
    Logbook *logbook = turns->continuation->logbook;
    Runner *runner = &turns->runners[form];
    double before = logbook->work, tol = turns->tol / runner->distrust;
    double share = share_of(turns, form);
    TrainingOutcome outcome =
        form == FORM_WEAK ? finish_step(turns->finish, tol) : continuation_run(turns->continuation, tol);
    runner->work += (logbook->work - before) / share;
    turns->strong_work += form == FORM_STRONG ? logbook->work - before : 0;
    runner->stalled = outcome == TRAINING_STALLED;
    return outcome;
}

TrainingOutcome turns_run(Turns *turns, double tol) {
    Logbook *logbook = turns->continuation->logbook;
    double pause_at = logbook->pause_at;
    logbook->pause_at = 0;
    turns->tol = turns->asked > 0 ? turns->tol : tol;
    turns->runners[turns->shown].distrust *= turns->asked > 0 ? turns->asked / tol : 1;
    turns->asked = tol;
    for (;;) {
        FormKind form = next_form(turns);
        TrainingOutcome outcome = form == FORM_COUNT ? TRAINING_STALLED : take_turn(turns, form);
        turns->shown = outcome == TRAINING_CONVERGED || outcome == TRAINING_NEAR ? form : leader(turns);
        bool goes_on = outcome == TRAINING_PAUSED || (outcome == TRAINING_STALLED && form != FORM_COUNT);
        if (!goes_on)
            return outcome;
        // What has stalled may be good enough, and is checked before the other goes on.
        if (outcome == TRAINING_STALLED && form == turns->shown && turns->finish &&
            isfinite(error_of(turns, form)))
            return TRAINING_NEAR;
        if (clock_seconds() >= pause_at)
            return TRAINING_PAUSED;
    }
}

Approximation turns_answer(const Turns *turns, double *errors) {
    return answer_of(turns, turns->shown, errors);
}

bool turns_are_behind(const Turns *turns, double *errors) {
    const Problem *problem = turns->continuation->relaxer.problem;
    if (!turns->saved || isfinite(error_of(turns, FORM_WEAK)) || error_of(turns, FORM_STRONG) <= turns->tol)
        return false;
    for (int f = 0; f < problem->field_count; f++)
        errors[f] = json_number_value(json_object_get(turns->saved, "error")) * error_allowance(problem, f);
    return true;
}

json_t *turns_to_json(const Turns *turns) {
    json_t *state = turns->finish ? finish_to_json(turns->finish) : nullptr;
    return state ? state : json_deep_copy(turns->saved);
}
