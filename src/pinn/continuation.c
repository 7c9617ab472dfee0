#include "pinn/continuation.h"

#include "pinn/axes.h"

enum { MOST_ATTEMPTS = 7 };
// Levels on the way need only be roughly right. A learner that stalls above LOST is in a wrong valley.
constexpr double ROUGH = 0.03;
constexpr double LOST = 0.1;
constexpr double LOST_WHEN_SHARPENED = 0.5;
// The estimate can be this many times too high.
constexpr double NEAR = 6;
// Of the tolerance, for the network's error and for the softening each.
constexpr double SHARE = 0.7;
constexpr double FIRST_SHARPNESS = 10;
constexpr double FIRST_CURVED_SHARPNESS = 0.1; // so soft that the problem still has one stationary point
constexpr double RIPPLE = 0.005;               // a violation this small may grow by chance
constexpr double SHARPENING = 5;
constexpr double LEAST_SHARPENING = 1.3;
constexpr double MOST_SHARPNESS = 1e12;
constexpr double FIRST_STRIDE = 0.2;
constexpr double LEAST_STRIDE = 0.02;

static Route route_of(const Continuation *continuation) {
    const Problem *problem = continuation->relaxer.problem;
    bool timed = problem->time >= 0, controlled = problem->control_count && problem->cost_count,
         guessed = false;
    for (int c = 0; controlled && c < problem->control_count; c++)
        guessed |= problem->controls[c].guess != nullptr;
    // A guess says which of several optima is wanted, so it is followed first.
    Route order[] = {guessed && continuation->relaxer.nonlinear ? ROUTE_CAUTIOUS : ROUTE_DIRECT, ROUTE_SLOW,
                     ROUTE_CAUTIOUS};
    Route route = order[continuation->attempt % LENGTH(order)];
    return (route == ROUTE_SLOW && !timed) || (route == ROUTE_CAUTIOUS && !controlled) ? ROUTE_DIRECT : route;
}

static double pace_at(double progress) {
    return 0.04 + 0.96 * pow(progress, 1.5);
}

static Relaxation relaxation_of(const Continuation *continuation) {
    Route route = route_of(continuation);
    double progress = continuation->progress;
    return (Relaxation){.pace = route == ROUTE_SLOW ? pace_at(progress) : 1,
                        .caution = route == ROUTE_CAUTIOUS ? pow(1e-3, progress) * 10 * (1 - progress) : 0,
                        .sharpness = continuation->sharpness};
}

// A learner for the present level, from the network of `start` or from nothing.
static Learner *level_learner(const Continuation *continuation, const Learner *start) {
    Arena *arena = continuation->arena;
    const Problem *problem = continuation->relaxer.problem;
    const System *system = relaxed_system(arena, &continuation->relaxer, relaxation_of(continuation));
    Scale *natural = scales_estimate(arena, system, continuation->unknowns);
    for (int f = 0; f < problem_adjoint_field(problem, 0); f++)
        natural[f] = continuation->relaxer.scales[f];
    if (!start)
        return learner_create(arena, continuation->logbook, system,
                              axes_for_system(arena, system, continuation->unknowns), natural, natural,
                              continuation->unknowns);
    for (int f = problem_adjoint_field(problem, 0); f < problem->field_count; f++)
        natural[f].size = fmin(natural[f].size, start->natural[f].size);
    Learner *learner = learner_create(arena, continuation->logbook, system, start->network,
                                      start->objective->scales, natural, continuation->unknowns);
    learner->damping = fmin(fmax(start->damping, 1e-8), 1e-2);
    learner->density = start->density;
    learner->moment_weight = start->moment_weight;
    // Where a limit is reached or a control switches, an ODE's residual has a feature that no unit marks as
    // yet.
    if (problem->input_count == 1 && continuation->sharpness > FIRST_SHARPNESS) {
        learner->density = fmax(start->density, 2.5);
        learner->moment_weight = fmax(start->moment_weight, FIRST_MOMENT_WEIGHT);
    }
    // The first steps from another level's answer remove much loss and little error, and would mislead the
    // estimate.
    double gain = start->estimator->worst / sqrt(start->loss);
    if (isfinite(gain) && continuation->progress == 1)
        learner->estimator->least_gain = fmin(fmax(learner->estimator->least_gain, gain), 3);
    if (isfinite(gain) && continuation->progress == 1 && continuation->sharpness > FIRST_SHARPNESS)
        learner->estimator->known_gain = gain;
    return learner;
}

static void release(Learner **learner) {
    if (*learner)
        arena_free((*learner)->arena);
    *learner = nullptr;
}

static void start_attempt(Continuation *continuation) {
    release(&continuation->foothold);
    continuation->foothold_progress = 0;
    continuation->progress = route_of(continuation) == ROUTE_DIRECT ? 1 : 0;
    continuation->stride = FIRST_STRIDE;
    continuation->sharpness =
        continuation->relaxer.has_curved_limit ? FIRST_CURVED_SHARPNESS : FIRST_SHARPNESS;
    continuation->sharpening = SHARPENING;
    continuation->softness = (Softness){INFINITY, INFINITY, INFINITY};
    continuation->learner = level_learner(continuation, nullptr);
}

Continuation *continuation_create(Arena *arena, Logbook *logbook, const Problem *problem,
                                  const double *unknowns, const Learner *start) {
    Arena *own = arena_create(arena);
    Continuation *continuation = NEW(own, Continuation, 1);
    *continuation = (Continuation){own,
                                   logbook,
                                   relaxer_create(own, problem, unknowns),
                                   COPY(own, double, unknowns, problem->unknown_count),
                                   .progress = 1,
                                   .softening = NEW(own, double, problem->field_count)};
    for (int f = 0; continuation->relaxer.needs_sharpening && f < problem->field_count; f++)
        continuation->softening[f] = INFINITY;
    if (start)
        continuation->learner = level_learner(continuation, start);
    else
        start_attempt(continuation);
    return continuation;
}

// A learner one stride beyond the foothold. A faster pace shows more of the same motion, so what has been
// learned moves to the start of the horizon.
static void step_from_foothold(Continuation *continuation) {
    int time = continuation->relaxer.problem->time;
    continuation->progress = fmin(1, continuation->foothold_progress + continuation->stride);
    Learner *learner = continuation->learner = level_learner(continuation, continuation->foothold);
    if (route_of(continuation) == ROUTE_SLOW && continuation->foothold_progress < 1 &&
        learner->network->axes[time].segment_count == 1)
        separable_make_room(learner->network, time,
                            pace_at(continuation->foothold_progress) / pace_at(continuation->progress));
}

static void climb(Continuation *continuation) {
    release(&continuation->foothold);
    continuation->foothold = continuation->learner;
    continuation->foothold_progress = continuation->progress;
    step_from_foothold(continuation);
}

// A shorter stride from the last foothold, or else a new start. False when there is nothing left to try.
static bool retreat(Continuation *continuation) {
    bool at_end = continuation->progress == 1;
    if (at_end && (!continuation->fallback || continuation->learner->loss < continuation->fallback->loss)) {
        release(&continuation->fallback);
        continuation->fallback = continuation->learner;
        continuation->learner = nullptr;
    }
    continuation->stride = (continuation->progress - continuation->foothold_progress) / 3;
    bool shorter = continuation->foothold && continuation->stride >= LEAST_STRIDE;
    if (!shorter && continuation->attempt + 1 >= MOST_ATTEMPTS && continuation->fallback) {
        release(&continuation->learner);
        continuation->learner = continuation->fallback;
        continuation->fallback = nullptr;
        continuation->progress = 1;
        return false;
    }
    release(&continuation->learner);
    if (shorter) {
        step_from_foothold(continuation);
    } else {
        continuation->attempt++;
        start_attempt(continuation);
    }
    return true;
}

// Half as far, in the logarithm, from the last level of sharpness. False if that would hardly be a step.
static bool sharpen_less(Continuation *continuation) {
    if (continuation->sharpening < LEAST_SHARPENING)
        return false;
    continuation->sharpening = sqrt(continuation->sharpening);
    continuation->sharpness /= continuation->sharpening;
    release(&continuation->learner);
    step_from_foothold(continuation);
    return true;
}

// The worst of the limits' violations, each as a part of how far its formula moves in this solution.
static double worst_violation(const Continuation *continuation) {
    const Problem *problem = continuation->relaxer.problem;
    const Learner *learner = continuation->learner;
    double worst = 0;
    for (int k = 0; k < problem->limit_count; k++)
        worst = fmax(worst, probe_violation(learner->arena, &problem->limits[k], learner->objective,
                                            learner->network, continuation->unknowns));
    return worst;
}

// Levels approach the sharp problem geometrically, so what is left is change × ratio/(1 - ratio).
static Softness measure_softness(Continuation *continuation) {
    const Problem *problem = continuation->relaxer.problem;
    const Learner *learner = continuation->learner, *before = continuation->foothold;
    Softness softness = {INFINITY, worst_violation(continuation), INFINITY};
    if (!before || continuation->foothold_progress < 1)
        return softness;
    Arena *scratch = arena_create(continuation->arena);
    Probed now = probe_fields(scratch, learner->objective, learner->network, continuation->unknowns);
    Probed then = probe_fields(scratch, before->objective, before->network, continuation->unknowns);
    softness.change = fields_distance(problem, &now, then.rows, learner->natural, continuation->softening);
    arena_free(scratch);
    double earlier = continuation->softness.change;
    double ratio = isfinite(earlier) ? fmin(fmax(softness.change / earlier, 0.3), 0.7) : 0.6;
    for (int f = 0; f < problem->field_count; f++)
        continuation->softening[f] *= ratio / (1 - ratio);
    softness.left = fmax(softness.change * ratio / (1 - ratio), softness.violation);
    return softness;
}

static double level_tolerance(const Continuation *continuation, double tol) {
    if (continuation->progress < 1)
        return fmax(ROUGH, tol);
    if (!continuation->relaxer.needs_sharpening)
        return tol;
    // Which side of an obstacle a path takes is decided by less than ROUGH.
    if (continuation->relaxer.has_curved_limit && continuation->softness.violation > RIPPLE &&
        !continuation->sharp_enough)
        return ROUGH / 10;
    return fmax(SHARE * tol,
                continuation->sharp_enough ? 0 : fmin(ROUGH, 0.2 * continuation->softness.change));
}

// After a level has been solved. True if training ends here, with `outcome`.
static bool finish_or_sharpen(Continuation *continuation, double tol, TrainingOutcome *outcome) {
    Softness now = measure_softness(continuation), before = continuation->softness;
    // A path straight through an obstacle is stationary too, and a long step can land on it.
    if (continuation->relaxer.has_curved_limit && now.violation > fmax(before.violation, RIPPLE) &&
        sharpen_less(continuation))
        return false;
    double error = continuation->learner->estimator->worst;
    bool fruitless = now.change > 0.9 * before.change && now.violation >= 0.9 * before.violation;
    int fruitless_levels =
        fruitless && continuation->sharpness > 1e3 ? continuation->fruitless_levels + 1 : 0;
    continuation->sharp_enough = now.left <= SHARE * tol;
    if (*outcome == TRAINING_STALLED && (error > now.left || continuation->sharp_enough))
        return true;
    if (continuation->sharp_enough)
        return error <= SHARE * tol;
    if (now.left <= NEAR * tol && !continuation->offered) {
        *outcome = TRAINING_NEAR;
        return continuation->offered = true;
    }
    if (fruitless_levels >= 2 || continuation->sharpness > MOST_SHARPNESS) {
        *outcome = TRAINING_STALLED;
        return true;
    }
    continuation->softness = now;
    continuation->fruitless_levels = fruitless_levels;
    continuation->offered = false;
    continuation->sharpening = fmin(pow(continuation->sharpening, 1.5), SHARPENING);
    continuation->sharpness *= continuation->sharpening;
    climb(continuation);
    return false;
}

TrainingOutcome continuation_run(Continuation *continuation, double tol) {
    for (;;) {
        Learner *learner = continuation->learner;
        bool sharpened = continuation->foothold && continuation->foothold_progress == 1;
        bool sharp = !continuation->relaxer.needs_sharpening || continuation->softness.violation < NEAR * tol;
        learner->lost_above = sharpened ? LOST_WHEN_SHARPENED
                              : continuation->relaxer.nonlinear && continuation->sharpness <= FIRST_SHARPNESS
                                  ? LOST
                                  : INFINITY;
        learner->grows_when_lost = !sharpened;
        // Only the grid can tell that limits cannot be met, so it is asked once, however far the answer is.
        bool in_doubt = continuation->relaxer.problem->limit_count && !continuation->asked;
        learner->near_below = continuation->progress < 1 ? 0 : in_doubt ? INFINITY : sharp ? NEAR * tol : 0;
        TrainingOutcome outcome = learner_run(learner, level_tolerance(continuation, tol));
        continuation->asked |= outcome == TRAINING_NEAR;
        if (outcome != TRAINING_CONVERGED && outcome != TRAINING_STALLED)
            return outcome;
        if (outcome == TRAINING_STALLED && learner_is_lost(learner)) {
            if (!(sharpened ? sharpen_less(continuation) : retreat(continuation)))
                return outcome;
        } else if (continuation->progress < 1) {
            continuation->stride *= continuation->foothold ? 1.2 : 1;
            climb(continuation);
        } else if (!continuation->relaxer.needs_sharpening ||
                   finish_or_sharpen(continuation, tol, &outcome)) {
            return outcome;
        }
    }
}

const Learner *continuation_answer(const Continuation *continuation, double *errors) {
    const Learner *learner = continuation->learner, *fallback = continuation->fallback;
    const Learner *softer = continuation->foothold_progress == 1 ? continuation->foothold : nullptr;
    bool arrived = continuation->progress == 1;
    if (softer && learner->estimator->worst > softer->estimator->worst + continuation->softness.left)
        learner = softer;
    else if (fallback && (!arrived || (learner->estimator->worst > LOST && fallback->loss < learner->loss)))
        learner = fallback;
    for (int f = 0; f < continuation->relaxer.problem->field_count; f++)
        errors[f] =
            arrived || fallback ? hypot(learner->estimator->errors[f], continuation->softening[f]) : INFINITY;
    return learner;
}

json_t *continuation_to_json(const Continuation *continuation) {
    const Learner *learner = continuation->learner;
    json_t *scales = json_array();
    for (int f = 0; f < learner->network->field_count; f++)
        json_array_append_new(scales, json_pack("[ff]", learner->objective->scales[f].offset,
                                                learner->objective->scales[f].size));
    return json_pack("{sisfsfsfsfsoso}", "attempt", continuation->attempt, "progress", continuation->progress,
                     "sharpness", continuation->sharpness, "damping", learner->damping, "density",
                     learner->density, "scales", scales, "network", separable_to_json(learner->network));
}

void continuation_from_json(Continuation *continuation, const json_t *saved) {
    Learner *first = continuation->learner;
    int count = first->network->field_count;
    Scale *scales = NEW(first->arena, Scale, count);
    json_t *saved_scales, *network;
    bool fits = json_unpack((json_t *)saved, "{sisfsfsfsfsoso}", "attempt", &continuation->attempt,
                            "progress", &continuation->progress, "sharpness", &continuation->sharpness,
                            "damping", &first->damping, "density", &first->density, "scales", &saved_scales,
                            "network", &network) == 0;
    for (int f = 0; fits && f < count; f++)
        fits =
            json_unpack(json_array_get(saved_scales, f), "[ff]", &scales[f].offset, &scales[f].size) == 0 &&
            scales[f].size > 0;
    if (!fits || continuation->attempt < 0 || !(first->density >= 0.1 && first->density <= 10))
        refuse_to_resume();
    first->objective->scales = scales;
    Learner *shaped = level_learner(continuation, first);
    separable_from_json(shaped->network, network);
    continuation->learner = shaped;
    release(&first);
}
