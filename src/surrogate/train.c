// The default surrogate: choose a trunk, visit the states that the plant can reach, and fit the branch to
// them. Nothing here uses the grid.
#include <cblas.h>

#include "base/error.h"
#include "surrogate/branch.h"
#include "surrogate/chain.h"
#include "surrogate/cohort.h"

enum {
    MOST_PIECE_SIZE = 1700,      // coefficients on a piece of time, whose Jacobian is dense
    MOST_COEFFICIENTS = 1 << 14, // the widest layer that a model file holds
    UNSEEN_TRIALS = 12,
    COMPARED_PERIODS = 24,
    EARLY_PERIODS = 10,
    LONGEST_TRIAL = 600,
    WANTED_VISITS = 6000,
};
// A start is a shape that the plant never takes by itself. Where the sensors are few, it would mislead.
constexpr double START_WEIGHT = 0.05;
// The parts of --tol that the trunk, and the whole, may use up.
constexpr double TRUNK_SHARE = 0.15;
constexpr double DRIFT_SHARE = 0.5;

static const TrunkSize sizes[] = {{6, 1, 3},  {8, 1, 3},   {12, 1, 4},  {16, 1, 5},  {12, 2, 6},
                                  {16, 2, 8}, {16, 4, 12}, {16, 8, 16}, {16, 16, 20}};
static const BranchPlan plans[] = {{0, 0, 0, 0}, {16, 1500, 60, 0}, {32, 3000, 120, 0}, {64, 6000, 200, 0}};

// Or null, if it is too large.
static const Trunk *trunk_of_size(Arena *arena, const Problem *problem, int index) {
    if (index == LENGTH(sizes))
        return nullptr;
    const Trunk *trunk = trunk_open(arena, problem, trunk_model(arena, problem, sizes[index]), sizes[index]);
    bool fits =
        TRUNK_STAGES * trunk->slice_size <= MOST_PIECE_SIZE && trunk->coefficient_count <= MOST_COEFFICIENTS;
    return fits ? trunk : nullptr;
}

// The readings of trials that the branch is not trained on.
static Chains unseen_chains(Arena *arena, const Trunk *trunk, int periods, Run *run) {
    const Problem *problem = trunk->problem;
    Chains chains = chains_create(arena, ~run->seed, UNSEEN_TRIALS, periods, reading_count(problem));
    Arena *scratch = arena_create(arena);
    Cohort *cohort = cohort_create(scratch, trunk, UNSEEN_TRIALS);
    for (int t = 0; t < UNSEEN_TRIALS; t++) {
        Trial trial = trial_create(problem, chains.seed, t);
        cohort_restart(cohort, t, &trial);
    }
    for (int p = 0; p < periods && !(p && run_must_stop(run)); p++) {
        cohort_advance(cohort);
        for (int t = 0; t < UNSEEN_TRIALS; t++)
            if (!cohort->failed[t])
                cblas_dcopy(chains.values.width, cohort->after + t, TILE,
                            rows_at(chains.values, t * periods + p), 1);
    }
    arena_free(scratch);
    return chains;
}

// The smallest that the next one agrees with, unless growing gains too little, as at a shock. A line of 12
// nodes costs next to nothing, so it starts there.
static const Trunk *choose_trunk(Arena *arena, const Problem *problem, Run *run, bool *is_resolved) {
    int index = problem->coordinate_count == 2 ? 2 : 1;
    while (index >= 0 && !trunk_of_size(arena, problem, index))
        index--;
    if (index < 0)
        fail(ERROR_INPUT,
             "%s: the plant has too many states, coordinates or jumps for a surrogate; `learn --plant grid` "
             "needs none",
             problem->source.name);
    const Trunk *trunk = trunk_of_size(arena, problem, index), *larger;
    Chains chains = unseen_chains(arena, trunk, COMPARED_PERIODS, run);
    double before = INFINITY;
    while (!run_must_stop(run) && (larger = trunk_of_size(arena, problem, ++index))) {
        Chains better = unseen_chains(arena, larger, COMPARED_PERIODS, run);
        double change = chains_error(arena, problem, &chains, &better, nullptr);
        run_report(run, "trunk", trunk->coefficient_count, NAN, change);
        *is_resolved = change <= TRUNK_SHARE * run->tol;
        if (*is_resolved || change > before / 2)
            break;
        before = change;
        trunk = larger;
        chains = better;
    }
    return trunk;
}

static void add_visit(Visits *visits, const Cohort *cohort, int lane) {
    double *situation = rows_at(visits->situations, visits->situations.count);
    cblas_dcopy(reading_count(cohort->trunk->problem), cohort->before + lane, TILE, situation, 1);
    trial_situation(&cohort->trials[lane], situation);
    cblas_dcopy(visits->coefficients.width, cohort->coefficients + lane, TILE,
                rows_at(visits->coefficients, visits->coefficients.count++), 1);
    visits->weights[visits->situations.count++] = cohort->trials[lane].age == 1 ? START_WEIGHT : 1;
}

// Whether a trial has grown faster than any stable plant can. early[state] is the largest of early readings.
static bool runs_away(const Cohort *cohort, int lane, double *early) {
    const Problem *problem = cohort->trunk->problem;
    int age = cohort->trials[lane].age;
    bool found = false;
    for (int r = 0; r < reading_count(problem); r++) {
        double size = fabs(cohort->after[r * TILE + lane]),
               *largest = &early[r / problem->feedback->sensor_count];
        *largest = age <= EARLY_PERIODS ? fmax(*largest, size) : *largest;
        found |= size > *largest * age;
    }
    return found;
}

// Half of the lanes run one long trial, to reach all that the levels can; the rest run many short ones.
static Visits visit_states(Arena *arena, const Trunk *trunk, Run *run) {
    const Problem *problem = trunk->problem;
    int periods = (int)fmin(LONGEST_TRIAL, fmax(CHAIN_PERIODS, horizon_periods(problem))), trial_count = 0;
    Visits visits = {rows_create(arena, WANTED_VISITS, situation_size(problem)),
                     rows_create(arena, WANTED_VISITS, trunk->coefficient_count),
                     NEW(arena, double, WANTED_VISITS)};
    visits.situations.count = visits.coefficients.count = 0;
    Arena *scratch = arena_create(arena);
    Cohort *cohort = cohort_create(scratch, trunk, TILE);
    Random random = {run->seed};
    bool ends[TILE] = {0};
    double early[MOST_FIELDS] = {0};
    for (int p = 0; p < periods && !(p && run_must_stop(run)); p++) {
        for (int lane = 0; lane < TILE; lane++)
            if (!p || ends[lane]) {
                Trial trial = trial_create(problem, run->seed, trial_count++);
                cohort_restart(cohort, lane, &trial);
            }
        cohort_advance(cohort);
        for (int lane = 0; lane < TILE; lane++) {
            ends[lane] = cohort->failed[lane] || runs_away(cohort, lane, early);
            double share = (double)(WANTED_VISITS - visits.situations.count) / ((periods - p) * TILE - lane);
            if (!ends[lane] && random_uniform(&random) < share)
                add_visit(&visits, cohort, lane);
            ends[lane] |= lane >= TILE / 2 && cohort->trials[lane].age > (1 << lane % 6);
        }
    }
    arena_free(scratch);
    if (!visits.situations.count)
        fail(ERROR_INPUT,
             "%s: the equations have no solution over one period from `starts`; check their signs, or "
             "shorten the period",
             problem->source.name);
    return visits;
}

Surrogate surrogate_train(Arena *arena, const Problem *problem, Run *run) {
    const char *obstacle = surrogate_obstacle(arena, problem);
    if (obstacle)
        fail(ERROR_INPUT, "%s: there can be no surrogate, because %s. `learn --plant grid` needs none.",
             problem->source.name, obstacle);
    if (run->paper_preset)
        return paper_surrogate_train(arena, problem, run);
    static const char *names[] = {"loss"};
    History *history = history_create(arena, names, LENGTH(names));
    Surrogate best = {.problem = problem, .history = history};
    Arena *scratch = arena_create(arena);
    const Trunk *trunk = choose_trunk(scratch, problem, run, &best.is_resolved);
    Visits visits = visit_states(scratch, trunk, run);
    Chains unseen = unseen_chains(scratch, trunk, CHAIN_PERIODS, run);
    const Spot *sensors = sensor_spots(scratch, problem, problem->feedback->period);
    for (int p = 0; p < LENGTH(plans); p++) {
        BranchPlan plan = plans[p];
        plan.enough = 0.05 * run->tol;
        Surrogate tried = best;
        tried.model = branch_train(arena, trunk, &visits, plan, run, history);
        tried.trunk = trunk_open(arena, problem, tried.model, trunk->size);
        Chains chained = chains_of_surrogate(scratch, &tried, &unseen, sensors);
        tried.drift = chains_error(scratch, problem, &chained, &unseen, nullptr);
        run_report(run, "surrogate", history->row_count, NAN, tried.drift);
        bool gains = !p || tried.drift < 0.6 * best.drift || isinf(best.drift);
        best = !p || tried.drift < best.drift ? tried : best;
        if (!gains || best.drift <= DRIFT_SHARE * run->tol || run_must_stop(run) ||
            (run->iterations >= 0 && history->row_count >= run->iterations))
            break;
    }
    arena_free(scratch);
    return best;
}
