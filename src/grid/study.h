// A problem solved twice on one mesh, with polynomials of a lower and a higher degree. The difference stands
// for the error of the better solution, and shows where to refine.
#pragma once

#include "grid/optimize.h"
#include "grid/refine.h"

// Something that gives samples[field][raster point] of the states and controls. `read` may be null: the
// controls are then zero, or as near to that as their bounds allow.
typedef struct {
    void (*read)(void *context, const Raster *raster, double *samples);
    void *context;
    bool has_states; // otherwise it fills only the controls
} Source;

typedef struct {
    Arena *arena;
    Grid *grid;
    Stepper *stepper;
    double *values, *multipliers, cost;
    Optimum optimum;
} Solution;

typedef enum { COARSE, FINE } Level;

typedef struct {
    Arena *arena;
    const Form *form;
    Run *run;
    Watcher watcher;
    bool optimizing;
    int field_count;               // with the adjoints if it is optimizing
    double *parameters, *unknowns; // [input], [unknown]
    Order orders[2];
    Mesh mesh;
    int rounds, troubled_rounds;
    double early_effort, early_gain; // of a round on a small mesh

    // From the last study_solve or study_refine.
    Outcome outcome;
    bool left_saddle;
    Solution solutions[2];
    GridScales scales;
    Arena *sample_arena;
    Raster raster;
    double *samples[2];  // [level][field][raster point], if the outcome is not OUTCOME_FAILED
    bool *by_radius;     // [field]: it is infinite at the pole, and its samples are weighted
    double *sizes;       // [field]: what its errors are measured against
    double *errors;      // [field]: the RMS difference of the two solutions, with a control's switches
    Roughness *switches; // [control]: its unseen_switches
} Study;

// If it is not `optimizing`, it solves the equations under given controls. Both arrays are copied.
Study *study_create(Arena *arena, const Form *form, Run *run, bool optimizing, const double *parameters,
                    const double *unknowns);

// Solves on the present mesh, or on a finer one if that is what it takes. `source` gives the controls, or
// where the search for them starts.
void study_solve(Study *study, Source source);
// If the two solutions do not even roughly agree, their difference says nothing about their error.
bool study_is_resolved(const Study *study);
// Where the coarse solution errs, if field f may do so by allowed[f].
Roughness study_roughness(const Study *study, const double *allowed);
// Solves again on a mesh that should make the errors `gain` times smaller. Returns false, and keeps its
// solutions, if no such mesh is affordable.
bool study_refine(Study *study, Source source, const Roughness *roughness, double gain);

// The values under other controls on one of its grids, or null if the equations cannot be solved.
double *study_replay(Arena *arena, const Study *study, Level level, Source source);
// NaN if it is not optimizing, or the equations cannot be solved.
double study_uncontrolled_cost(const Study *study);

// Why it has no solution.
const char *study_fault(const Study *study);
// "3 x 4 elements of degree 8, 12 steps of 5 stages"
const char *study_describe(Arena *arena, const Study *study);

static inline bool study_has_solution(const Study *study) {
    return study->samples[FINE];
}
