#include "pinn/learner.h"

#include "base/error.h"
#include "cuda/device.h"
#include "separable/growth.h"
#include "separable/moments.h"
#include "separable/nodes.h"

// Weights. From COSTLY on a round takes longer than a check. Growth ends at GROWN, to keep training within
// 200 MB, and sooner with three or four inputs, whose high ranks take more of that. MOST is for networks that
// start large.
enum { COSTLY_WEIGHTS = 700, GROWN_WEIGHTS = 2300, GROWN_AT_HIGH_RANK = 1800, MOST_WEIGHTS = 12000 };
enum { MOST_POINTS = 100000, BYTES_FOR_POINTS = 40 << 20 }; // of one term; of all
enum { MOST_ROUND_STEPS = 12, RATE_STEPS = 4, MOST_DENSITY = 3, MOST_MOMENT_WEIGHT = 10 };
// The loss has stalled when its logarithm falls by less than this a step, and its goal is more than so many
// steps away.
constexpr double SLOW_RATE = 0.065;
constexpr double STEPS_WORTH_WAITING = 6;
// A unit's stretch and move take less of the damping than the mixes: moving units is what follows a sharp
// feature.
constexpr double UNIT_FIRMNESS = 0.3;
// Of a step: in any case, for each row, and for each pair of weights.
constexpr double WORK_A_STEP = 1e-3;
constexpr double WORK_A_ROW = 1e-6;
constexpr double WORK_A_PAIR = 3e-8;
constexpr double WORK_A_DENSE_PRODUCT = 2e-11; // with one input, for each row and pair

Learner *learner_create(Arena *arena, Logbook *logbook, const System *system, const Separable *start,
                        const Scale *scales, const Scale *natural, const double *unknowns) {
    const Problem *problem = system->problem;
    Arena *own = arena_create(arena);
    Learner *learner = NEW(own, Learner, 1);
    *learner = (Learner){own,
                         logbook,
                         system,
                         COPY(own, double, unknowns, problem->unknown_count),
                         COPY(own, Scale, natural, problem->field_count),
                         objective_create(own, system, start, scales, unknowns),
                         separable_copy(own, start),
                         estimator_create(own, problem),
                         .loss = INFINITY,
                         .damping = 1e-1,
                         .density = 1,
                         .moment_weight = start->axis_count == 2 ? FIRST_MOMENT_WEIGHT : 0,
                         .lost_above = INFINITY,
                         .loss_at_growth = INFINITY,
                         .trained_loss = INFINITY,
                         .moment_loss = INFINITY};
    const Ansatz *ansatz = &learner->objective->ansatz;
    for (int f = 0; f < problem->field_count; f++) {
        if (!ansatz->learned[f])
            learner->network->fields[f] = (SeparableField){0};
        else if (!learner->network->fields[f].rank)
            separable_start_field(learner->network, f, ansatz->plans[f], &logbook->random);
    }
    if (separable_weight_count(learner->network) > MOST_WEIGHTS)
        fail(ERROR_INPUT,
             "the network for this problem would start with %d weights, and the limit is %d: it has too many "
             "states, "
             "coordinates or jumps. Try --method grid",
             separable_weight_count(learner->network), MOST_WEIGHTS);
    return learner;
}

// Measurements steer the first steps, and fade as the equations are met, so that noise cannot bend the
// answer. While unknowns are being fitted they have no say here at all.
static Term *weighted_terms(Arena *arena, const Learner *learner, int *count) {
    const Objective *objective = learner->objective;
    *count =
        objective->system->problem->unknown_count ? objective->relation_term_count : objective->term_count;
    Term *terms = COPY(arena, Term, objective->terms, *count);
    for (int t = objective->relation_term_count; t < *count; t++)
        terms[t].weight *= sqrt(fmin(1, learner->loss));
    return terms;
}

static Sampling loss_sampling(const Learner *learner, uint64_t seed) {
    int largest = 0;
    double bytes_a_point = 0; // its derivatives by the factors' values, which are held twice
    for (int f = 0; f < learner->network->field_count; f++) {
        const SeparableField *field = &learner->network->fields[f];
        int weights = 0;
        for (int k = 0; k < field->factor_count; k++)
            weights += factor_weight_count(&field->factors[k], field->rank);
        largest = weights > largest ? weights : largest;
        bytes_a_point +=
            2.0 * field->factor_count * ORDER_COUNT * whole_vectors(field->rank) * sizeof(double);
    }
    double least = 600 + 4 * largest, most = fmax(least, fmin(MOST_POINTS, BYTES_FOR_POINTS / bytes_a_point));
    double rows = fmin(learner->density * learner->density * least, most);
    return (Sampling){learner->network->axis_count <= 2 ? MOST_POINTS : (int)rows, true, seed};
}

static double squares(const double *rows, size_t first, size_t end) {
    double sum = 0;
    for (size_t row = first; row < end; row++)
        sum += rows[row] * rows[row];
    return sum;
}

static size_t first_moment(const Round *round) {
    return round->collocation->row_count - round->collocation->moment_count;
}

Round learner_open_round(Learner *learner) {
    Round round = {.arena = arena_create(learner->arena)};
    uint64_t seed = random_bits(&learner->logbook->random);
    int term_count;
    const Term *terms = weighted_terms(round.arena, learner, &term_count);
    double density = learner->network->axis_count > 2 ? sqrt(learner->density) : learner->density;
    Collocation *collocation = collocation_create(
        round.arena, learner->network, nodes_resolving(round.arena, learner->network, density, seed), terms,
        term_count, loss_sampling(learner, seed));
    if (learner->moment_weight > 0)
        collocation_add_moments(round.arena, collocation, learner->moment_weight);
    round.collocation = collocation;
    round.loss = separable_loss_create(round.arena, learner->network, round.collocation, learner->unknowns);
    round.weights = separable_loss_weights(round.arena, round.loss);
    round.optimizer =
        device_gauss_newton(round.arena, learner->logbook->run,
                            device_separable_loss(round.arena, learner->logbook->run, round.loss));
    round.optimizer->damping = learner->damping;
    round.optimizer->firmness = separable_loss_firmness(round.arena, round.loss, UNIT_FIRMNESS);
    separable_loss_rows(round.loss, round.weights, round.optimizer->rows);
    // New moments of old ripple are not small until a step has been taken, and say nothing of the error.
    round.optimizer->loss = squares(round.optimizer->rows, 0, first_moment(&round)) +
                            fmin(squares(round.optimizer->rows, first_moment(&round), collocation->row_count),
                                 learner->moment_loss);
    return round;
}

static void log_step(const Learner *learner, const Round *round) {
    const Collocation *collocation = round->collocation;
    const char **names = NEW(round->arena, const char *, collocation->term_count);
    double *parts = NEW(round->arena, double, collocation->term_count);
    for (int t = 0; t < collocation->term_count; t++) {
        const TermPoints *term = &collocation->terms[t];
        names[t] = term->term->name;
        parts[t] = squares(round->optimizer->rows, term->first_row, term->first_row + term->row_count);
    }
    double loss = round->optimizer->loss, weights = round->optimizer->problem.weight_count;
    double rows = (double)collocation->row_count;
    double of_pair = WORK_A_PAIR + (collocation->axis_count == 1 ? WORK_A_DENSE_PRODUCT * rows : 0);
    learner->logbook->work += WORK_A_STEP + WORK_A_ROW * rows + of_pair * weights * weights;
    logbook_add(learner->logbook, loss, names, parts, collocation->term_count,
                learner->estimator->worst * sqrt(loss / learner->loss));
}

// Steps until the loss reaches `goal`, has fallen far enough to look again, or falls too slowly. True in that
// last case.
static bool descend(Learner *learner, const Round *round, double goal) {
    GaussNewton *optimizer = round->optimizer;
    double losses[MOST_ROUND_STEPS + 1] = {optimizer->loss};
    double dampings[MOST_ROUND_STEPS + 1] = {optimizer->damping};
    for (int step = 1; step <= MOST_ROUND_STEPS && !logbook_must_stop(learner->logbook); step++) {
        if (!gauss_newton_step(optimizer, round->weights)) {
            optimizer->damping = fmin(dampings[step - 1], 1);
            return true;
        }
        log_step(learner, round);
        losses[step] = optimizer->loss;
        dampings[step] = optimizer->damping;
        if (optimizer->loss <= goal || optimizer->loss <= losses[0] / 100)
            return false;
        // New products sit at a saddle for a while, and a damping that is still tumbling holds the steps
        // back.
        if (step <= RATE_STEPS || (learner->just_grown && step < MOST_ROUND_STEPS) ||
            (dampings[step] < dampings[step - 2] / 10 && dampings[step] > 1e-4 * optimizer->loss))
            continue;
        double rate = log(losses[step - RATE_STEPS] / optimizer->loss) / RATE_STEPS;
        if (rate < SLOW_RATE && log(optimizer->loss / goal) > STEPS_WORTH_WAITING * rate)
            return true;
    }
    return false;
}

// Each field's size becomes what it has turned out to be, once that is well off. True if anything changed.
static bool rescale(Learner *learner, const Probed *fields) {
    const Problem *problem = learner->system->problem;
    Arena *scratch = arena_create(learner->arena);
    Scale *scales = COPY(scratch, Scale, learner->objective->scales, problem->field_count);
    bool changed = false;
    for (int f = 0; f < problem->field_count; f++) {
        const TermPoints *term = &fields->collocation->terms[f];
        double sum = 0;
        for (int row = 0; row < term->row_count; row++)
            sum += pow(fields->rows[term->first_row + row] - scales[f].offset, 2);
        double floor = learner->natural[f].size * (f < problem_adjoint_field(problem, 0) ? 1e-3 : 3e-2);
        // A field that is small may only be far from learned.
        if (learner->estimator->worst > 0.3)
            floor = fmax(floor, fmin(scales[f].size, learner->natural[f].size / 3));
        double size = fmax(sqrt(sum / term->row_count), floor);
        changed |= learner->objective->ansatz.learned[f] && fabs(log(size / scales[f].size)) > log(2.5);
        scales[f].size = size;
    }
    if (changed) {
        for (int f = 0; f < problem->field_count; f++)
            separable_balance(learner->network, f, learner->objective->scales[f].size / scales[f].size);
        Objective *objective =
            objective_create(learner->arena, learner->system, learner->network, scales, learner->unknowns);
        arena_free(learner->objective->arena);
        learner->objective = objective;
    }
    arena_free(scratch);
    return changed;
}

static void reopen(Learner *learner, Round *round) {
    arena_free(round->arena);
    *round = learner_open_round(learner);
}

static void fail_if_undefined(const Learner *learner, const Round *round) {
    const Problem *problem = learner->system->problem;
    for (int t = 0; t < learner->objective->relation_term_count; t++) {
        const TermPoints *term = &round->collocation->terms[t];
        for (int row = 0; row < term->row_count; row++) {
            if (isfinite(round->optimizer->rows[term->first_row + row]))
                continue;
            const int *nodes = term->parts->nodes + (size_t)row * term->parts->group * problem->input_count;
            Place point = {.fixed = (1U << problem->coordinate_count) - 1};
            for (int c = 0; c < problem->coordinate_count; c++)
                point.at[c] =
                    axis_input(&learner->network->axes[c], round->collocation->axes[c].nodes[nodes[c]].at);
            problem_fail(
                problem, learner->objective->origins[t],
                "this gives no number at %s (%s), with the states at their starting values; guard a root, "
                "logarithm or quotient, as in sqrt(max(y, 0))",
                place_print(round->arena, problem, &point), term->term->name);
        }
    }
}

// Opens a round, and judges the network on its fresh points.
static Round assess(Learner *learner) {
    Round round = learner_open_round(learner);
    if (!learner->earlier)
        fail_if_undefined(learner, &round);
    // A higher loss on fresh points means that the network was fitted to too few; a far higher one, that it
    // hid something between them, and the round is undone.
    if (!(round.optimizer->loss < 2 * learner->trained_loss) && learner->loss > 1e-24)
        learner->density = fmin(learner->density * 1.15, MOST_DENSITY);
    if (learner->earlier && !(round.optimizer->loss < 10 * learner->loss)) {
        arena_free(learner->network->arena);
        learner->network = separable_copy(learner->arena, learner->earlier);
        learner->damping *= 10;
        learner->trained_loss = INFINITY;
        learner->fruitless_growths += learner->density == MOST_DENSITY;
        reopen(learner, &round);
        return round;
    }
    Arena *scratch = arena_create(learner->arena);
    Probed fields = probe_fields(scratch, learner->objective, learner->network, learner->unknowns);
    double loss = round.optimizer->loss;
    estimator_observe(learner->estimator, &fields, loss, learner->natural);
    if (learner->earlier && rescale(learner, &fields)) {
        reopen(learner, &round);
        estimator_reweigh(learner->estimator, round.optimizer->loss / loss);
        learner->loss_at_growth *= round.optimizer->loss / loss;
    }
    arena_free(scratch);
    learner->loss = round.optimizer->loss;
    learner->trained_loss = INFINITY;
    return round;
}

bool learner_is_lost(const Learner *learner) {
    double error = learner->estimator->worst;
    return (isfinite(error) ? error : learner->estimator->known_gain * sqrt(learner->loss)) >
           learner->lost_above;
}

static void grow(Learner *learner, const Round *round) {
    double loss = round->optimizer->loss;
    learner->fruitless_growths = loss < (learner_is_lost(learner) ? 0.4 : 0.7) * learner->loss_at_growth
                                     ? 0
                                     : learner->fruitless_growths + 1;
    if (!learner->fruitless_growths)
        learner->loss_at_growth = loss;
    // Heavier moments raise the loss, which is no fault of the growth.
    if (learner->moment_weight > 0 && learner->moment_weight < MOST_MOMENT_WEIGHT)
        learner->loss_at_growth *= 4;
    learner->moment_weight = fmin(learner->moment_weight * 2.5, MOST_MOMENT_WEIGHT);
    if (separable_weight_count(learner->network) >
        (learner->network->axis_count > 2 && learner->network->axis_count < 5 ? GROWN_AT_HIGH_RANK
                                                                              : GROWN_WEIGHTS))
        return;
    double least_share = learner->fruitless_growths ? 0 : learner->network->axis_count > 2 ? 0.45 : 0.2;
    separable_loss_recall(round->arena, round->loss);
    separable_grow(learner->network, round->loss, round->collocation, round->optimizer->rows, least_share,
                   &learner->logbook->random);
}

static void run_round(Learner *learner, double tol) {
    Round *round = &learner->round;
    if (learner->earlier)
        arena_free(learner->earlier->arena);
    learner->earlier = separable_copy(learner->arena, learner->network);
    double goal = isfinite(learner->estimator->worst) ? 0.6 * pow(tol / learner->estimator->worst, 2) : 0.1;
    long before = learner->logbook->iterations;
    bool stalled = descend(learner, round, learner->loss * goal);
    if (learner->logbook->iterations > before)
        gauss_newton_polish(round->optimizer, round->weights);
    learner->damping = round->optimizer->damping;
    learner->trained_loss = round->optimizer->loss;
    learner->moment_loss =
        squares(round->optimizer->rows, first_moment(round), round->collocation->row_count);
    separable_loss_store(round->loss, round->weights, learner->network);
    for (int f = 0; f < learner->network->field_count; f++)
        separable_balance(learner->network, f, 1);
    learner->just_grown = stalled;
    if (stalled)
        grow(learner, round);
    arena_free(round->arena);
    *round = assess(learner);
}

TrainingOutcome learner_run(Learner *learner, double tol) {
    if (!learner->round.arena)
        learner->round = assess(learner);
    for (bool first = true;; first = false) {
        double error = learner->estimator->worst;
        if (error <= tol)
            return TRAINING_CONVERGED;
        if (logbook_must_stop(learner->logbook))
            return TRAINING_STOPPED;
        bool lost = learner_is_lost(learner);
        if (learner->fruitless_growths >= (lost ? 2 : 5) ||
            (lost && learner->just_grown && !learner->grows_when_lost))
            return TRAINING_STALLED;
        if (!first && error <= learner->near_below &&
            separable_weight_count(learner->network) >= COSTLY_WEIGHTS)
            return TRAINING_NEAR;
        if (!first && clock_seconds() >= learner->logbook->pause_at)
            return TRAINING_PAUSED;
        run_round(learner, tol);
    }
}
