// There are as many rows r as coefficients c, so the Gauss-Newton step is c -= J⁻¹ r. All trials share one J,
// kept from period to period: for a linear plant it is exact. A trial that it does not settle gets its own.
#include "surrogate/cohort.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

enum { MOST_SHARED_STEPS = 24, STALE_STEPS = 12, MOST_OWN_STEPS = 30 };
constexpr double SETTLED = 1e-7;

typedef struct CohortWork {
    Physics *physics;
    int size;          // of a piece of time
    TrunkSum *sensors; // at the start of the period
    double *held, *rows, *steps;
    double *inverses; // [piece][size][size]
    bool *is_current; // [piece]
    double *factors;  // [size][size]
    int *pivots;
} Work;

Cohort *cohort_create(Arena *arena, const Trunk *trunk, int count) {
    const Problem *problem = trunk->problem;
    size_t size = (size_t)TRUNK_STAGES * trunk->slice_size, readings = reading_count(problem);
    Work *work = NEW(arena, Work, 1);
    *work = (Work){.physics = physics_create(arena, trunk),
                   .size = (int)size,
                   .sensors = NEW(arena, TrunkSum, readings),
                   .held = NEW(arena, double, TILE *(situation_size(problem) - readings)),
                   .rows = NEW(arena, double, size *TILE),
                   .steps = NEW(arena, double, size *TILE),
                   .inverses = NEW(arena, double, size * size * trunk->size.time_pieces),
                   .is_current = NEW(arena, bool, trunk->size.time_pieces),
                   .factors = NEW(arena, double, size *size),
                   .pivots = NEW(arena, int, size)};
    const Spot *spots = sensor_spots(arena, problem, 0);
    for (size_t r = 0; r < readings; r++)
        work->sensors[r] = trunk_sum(arena, trunk, &spots[r], nullptr);
    Cohort *cohort = NEW(arena, Cohort, 1);
    *cohort = (Cohort){.trunk = trunk,
                       .count = count,
                       .coefficients = NEW(arena, double, (size_t)trunk->coefficient_count *TILE),
                       .before = NEW(arena, double, readings *TILE),
                       .after = NEW(arena, double, readings *TILE),
                       .work = work};
    return cohort;
}

static double *last_slice(const Cohort *cohort) {
    return cohort->coefficients +
           (size_t)(cohort->trunk->coefficient_count - cohort->trunk->slice_size) * TILE;
}

void cohort_restart(Cohort *cohort, int lane, const Trial *trial) {
    const Trunk *trunk = cohort->trunk;
    cohort->trials[lane] = *trial;
    cohort->failed[lane] = false;
    for (int node = 0; node < trunk->node_count; node++) {
        double at[MAX_COORDINATES] = {0}, states[MOST_FIELDS];
        int pieces[TRUNK_AXES], places[TRUNK_AXES];
        trunk_locate(trunk, node, at, pieces, places);
        start_states(&cohort->trials[lane].start, at, states);
        for (int s = 0; s < trunk->problem->state_count; s++)
            last_slice(cohort)[(s * trunk->node_count + node) * TILE + lane] = states[s];
    }
}

static double *piece_coefficients(const Cohort *cohort, Lanes lanes) {
    return lanes.coefficients +
           ((size_t)lanes.piece * cohort->work->size + cohort->trunk->slice_size) * TILE + lanes.first;
}

// The first guess is that nothing changes.
static void guess(const Cohort *cohort, Lanes lanes) {
    double *coefficients = piece_coefficients(cohort, lanes);
    for (int i = 0; i < cohort->work->size; i++)
        memcpy(coefficients + i * TILE, coefficients + (i - cohort->trunk->slice_size) * TILE,
               lanes.count * sizeof(double));
}

// Takes steps[coefficient][stride] off the coefficients, and gives the relative change[lane], or NaN.
static void take_steps(const Cohort *cohort, Lanes lanes, const double *steps, int stride, double *change) {
    const Trunk *trunk = cohort->trunk;
    double *coefficients = piece_coefficients(cohort, lanes);
    memset(change, 0, lanes.count * sizeof(double));
    for (int first = 0; first < cohort->work->size; first += trunk->node_count) {
        double moved[TILE] = {0}, size[TILE] = {0};
        for (int n = first; n < first + trunk->node_count; n++)
            for (int i = 0; i < lanes.count; i++) {
                moved[i] += fabs(steps[n * stride + i]);
                size[i] += fabs(coefficients[n * TILE + i] -= steps[n * stride + i]);
            }
        double least = start_size(trunk->problem, first % trunk->slice_size / trunk->node_count) + 1e-100;
        for (int i = 0; i < lanes.count; i++)
            change[i] += moved[i] / (size[i] + least * trunk->node_count);
    }
}

// LAPACK sees the transpose.
static void factorize(Work *work) {
    LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, work->size, work->size, work->factors, work->size, work->pivots);
}

static bool settle_alone(const Cohort *cohort, Lanes lane) {
    Work *work = cohort->work;
    double change = INFINITY, before = INFINITY;
    guess(cohort, lane);
    for (int step = 0; step < MOST_OWN_STEPS && change > SETTLED; step++) {
        bool is_slow = !step || change > 0.1 * before;
        physics_rows(work->physics, lane, work->rows, is_slow ? work->factors : nullptr);
        if (is_slow)
            factorize(work);
        cblas_dcopy(work->size, work->rows, TILE, work->steps, 1);
        LAPACKE_dgetrs_work(LAPACK_COL_MAJOR, 'T', work->size, 1, work->factors, work->size, work->pivots,
                            work->steps, work->size);
        before = change;
        take_steps(cohort, lane, work->steps, 1, &change);
    }
    return change <= SETTLED;
}

static void invert(Work *work, double *inverse) {
    int size = work->size;
    factorize(work);
    memcpy(inverse, work->factors, sizeof(double) * size * size);
    LAPACKE_dgetri_work(LAPACK_COL_MAJOR, size, inverse, size, work->pivots, work->steps, size * TILE);
}

static void settle_piece(Cohort *cohort, Lanes lanes) {
    Work *work = cohort->work;
    double *inverse = work->inverses + (size_t)lanes.piece * work->size * work->size;
    double change[TILE], before[TILE];
    int step = 0;
    guess(cohort, lanes);
    for (bool gains = true; gains && step < MOST_SHARED_STEPS; step++) {
        bool renews = !step && !work->is_current[lanes.piece];
        physics_rows(work->physics, lanes, work->rows, renews ? work->factors : nullptr);
        if (renews)
            invert(work, inverse);
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, work->size, lanes.count, work->size, 1,
                    inverse, work->size, work->rows, TILE, 0, work->steps, TILE);
        take_steps(cohort, lanes, work->steps, TILE, change);
        gains = false;
        for (int i = 0; i < lanes.count; i++) {
            gains |= change[i] > SETTLED && (step < 2 || change[i] < 0.8 * before[i]);
            before[i] = change[i];
        }
    }
    work->is_current[lanes.piece] = step < STALE_STEPS;
    for (Lanes lane = {lanes.coefficients, lanes.held, lanes.piece, 0, 1}; lane.first < lanes.count;
         lane.first++)
        if (!(change[lane.first] <= SETTLED) && !cohort->failed[lane.first]) {
            cohort->failed[lane.first] = !settle_alone(cohort, lane);
            work->is_current[lanes.piece] = false;
        }
}

static void read_sensors(const Cohort *cohort, double *slice, double *readings) {
    for (int r = 0; r < reading_count(cohort->trunk->problem); r++)
        lanes_sum((Lanes){.coefficients = slice, .count = cohort->count}, &cohort->work->sensors[r],
                  readings + r * TILE);
}

void cohort_advance(Cohort *cohort) {
    const Trunk *trunk = cohort->trunk;
    int readings = reading_count(trunk->problem), held = situation_size(trunk->problem) - readings;
    for (int lane = 0; lane < cohort->count; lane++) {
        double situation[MAX_INPUTS];
        trial_advance(&cohort->trials[lane]);
        trial_situation(&cohort->trials[lane], situation);
        cblas_dcopy(held, situation + readings, 1, cohort->work->held + lane, TILE);
    }
    memcpy(cohort->coefficients, last_slice(cohort), sizeof(double) * trunk->slice_size * TILE);
    read_sensors(cohort, cohort->coefficients, cohort->before);
    for (int piece = 0; piece < trunk->size.time_pieces; piece++)
        settle_piece(cohort, (Lanes){cohort->coefficients, cohort->work->held, piece, 0, cohort->count});
    read_sensors(cohort, last_slice(cohort), cohort->after);
}
