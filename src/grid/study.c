#include "grid/study.h"

#include <math.h>

#include "base/text.h"
#include "grid/descent.h"
#include "grid/march.h"
#include "grid/pole.h"
#include "grid/survey.h"
#include "grid/switches.h"
#include "grid/vector.h"

enum { MOST_ROUNDS = 40, PATIENT_ROUNDS = 4, MOST_RETRIES = 3, MOST_TROUBLED_ROUNDS = 3 };
constexpr double SOLVER_SHARE = 0.03; // of --tol, for the optimizer's own error
static const double GIVE_SHARES[] = {0.3,
                                     0.15}; // of --tol: they differ, so that their effect counts as error
constexpr double MOST_EFFORT = 4e6;
constexpr double MOST_FIRST_EFFORT = 2e7;
constexpr double UNRESOLVED = 0.1; // a relative error
static const int LEAST_SAMPLES[AXES + 1] = {1, 512, 96, 32,
                                            16}; // along an axis, by the number of coordinates

// High degrees pay where the solution is smooth and much accuracy is asked for. Constraints make it kink.
static void choose_orders(Study *study) {
    const Form *form = study->form;
    bool kinks = false;
    for (int i = 0; i < form->term_count; i++)
        kinks |=
            study->optimizing && (form->terms[i].kind == TERM_LIMIT || form->terms[i].kind == TERM_BOUND);
    bool tight = study->run->tol < 2e-4;
    study->orders[COARSE] = (Order){kinks && !tight ? 4 : 6, tight && !kinks ? 5 : 3};
    study->orders[FINE] = (Order){study->orders[COARSE].degree + 2, study->orders[COARSE].stages + 2};
}

Study *study_create(Arena *arena, const Form *form, Run *run, bool optimizing, const double *parameters,
                    const double *unknowns) {
    const Problem *problem = form->problem;
    Study *study = NEW(arena, Study, 1);
    *study = (Study){arena,
                     form,
                     run,
                     .optimizing = optimizing,
                     optimizing ? problem->field_count : form_field_count(form),
                     COPY(arena, double, parameters, problem->input_count),
                     COPY(arena, double, unknowns, problem->unknown_count)};
    choose_orders(study);
    int in_space = form->dimension == 1 && study->orders[COARSE].degree < 6 ? 4 : 2;
    study->mesh = mesh_create(arena, form,
                              (int[AXES]){form->dimension == 0   ? 16
                                          : form->dimension == 1 ? 4
                                                                 : 2,
                                          in_space, in_space, in_space});
    mesh_see_features(arena, form, study->parameters, &study->mesh);
    if (optimizing)
        mesh_see_switches(arena, form, run->tol, &study->mesh);
    study->by_radius = NEW(arena, bool, study->field_count);
    study->sizes = NEW(arena, double, study->field_count);
    study->errors = NEW(arena, double, study->field_count);
    return study;
}

// Of the fine grid on a mesh, in values of a linear problem without constraints.
static double effort_of(const Study *study, const Mesh *mesh) {
    const Form *form = study->form;
    Order order = study->orders[FINE];
    double effort = form_field_count(form) * (form->frozen ? 1 : 1 + form->dimension);
    for (int a = 0; a < AXES; a++)
        effort *= form->coordinates[a] < 0
                      ? 1
                      : 1 + mesh->counts[a] * (a == TIME_AXIS ? order.stages : order.degree);
    if (study->optimizing && form->constrained)
        effort *= 8;
    if (form->coordinates[TIME_AXIS] < 0 || form->dimension == 0) // few values share each stencil or step
        effort *= 10;
    return effort;
}

static bool is_affordable(const Study *study, const Mesh *mesh) {
    return effort_of(study, mesh) <= MOST_EFFORT;
}

// Once refining is costly, it goes on only if the rate so far might reach the goal.
static bool is_futile(Study *study, double gain) {
    double effort = effort_of(study, &study->mesh);
    if (effort < MOST_EFFORT / 200 || study->early_effort == 0) {
        study->early_effort = effort;
        study->early_gain = gain;
    }
    // A steady problem's effort leaps from one mesh to the next, before any rate shows.
    if (effort < MOST_EFFORT / (study->form->problem->time < 0 ? 3 : 20) || effort < 4 * study->early_effort)
        return false;
    double rate = log(study->early_gain / gain) / log(effort / study->early_effort);
    return rate * log(10 * MOST_EFFORT / effort) < log(gain / 1.5);
}

static void load(const Study *study, const Grid *grid, Source source, double *values) {
    const Problem *problem = study->form->problem;
    int first = source.has_states ? 0 : problem->state_count, end = form_field_count(study->form);
    if (!source.read) {
        for (int i = 0; i < problem->control_count; i++)
            grid_fill_field(grid, problem_control_field(problem, i),
                            fmin(fmax(0, problem->controls[i].min), problem->controls[i].max), values);
        return;
    }
    Arena *scratch = arena_create(study->arena);
    Raster raster = raster_of_grid(scratch, grid);
    double *samples = NEW(scratch, double, end *raster_size(&raster));
    source.read(source.context, &raster, samples);
    for (int field = first; field < end; field++)
        grid_load_field(grid, field, samples + field * raster_size(&raster), values);
    if (source.has_states)
        grid_fill_slopes(grid, values);
    arena_free(scratch);
}

static void read_solution(void *context, const Raster *raster, double *samples) {
    const Solution *solution = context;
    for (int field = 0; field < form_field_count(solution->grid->form); field++)
        grid_read_field(solution->grid, solution->values, nullptr, field, raster,
                        samples + field * raster_size(raster));
}

static Source source_of(const Solution *solution) {
    return (Source){read_solution, (void *)solution, true};
}

static void rescale(Study *study, const Solution *solution) {
    jacobian_update_all(solution->stepper->jacobian, solution->values);
    study->scales = grid_scales(study->arena, solution->stepper, solution->values);
}

static bool acts_everywhere(const Problem *problem) {
    for (int i = 0; i < problem->control_count; i++)
        if (problem->controls[i].of == (1U << problem->coordinate_count) - 1)
            return true;
    return false;
}

// Where the states blow up under the first controls, Newton's method can start from states that stay as they
// begin.
static bool hold_start(Solution *solution) {
    const Grid *grid = solution->grid;
    for (size_t row = 1; row < (size_t)grid->row_count; row++)
        vector_copy(grid->size, solution->values, solution->values + row * grid->width);
    return grid->row_count > 1;
}

// A start with no states is far from the optimum, and first goes down the gradient.
static Optimum find_optimum(Study *study, Solution *solution, Level level, Source source, bool scaled) {
    Goal goal = {SOLVER_SHARE * study->run->tol, source.has_states, study->run, study->watcher,
                 acts_everywhere(study->form->problem) ? 0 : GIVE_SHARES[level] * study->run->tol};
    bool marched = !source.has_states && march(solution->stepper, solution->values, false);
    if (!source.has_states && !marched && !hold_start(solution))
        return (Optimum){.outcome = OUTCOME_FAILED};
    if (!scaled)
        rescale(study, solution);
    if (marched) {
        descend(solution->stepper, &study->scales, &goal, solution->values);
        rescale(study, solution);
    }
    return optimize(solution->stepper, &study->scales, &goal, solution->values, solution->multipliers);
}

static Solution solve_level(Study *study, const Mesh *mesh, Level level, Source source, bool scaled) {
    Solution solution = {.arena = arena_create(study->arena)};
    Grid *grid = solution.grid = grid_create(solution.arena, study->form, mesh, study->orders[level]);
    grid->parameters = study->parameters;
    grid->unknowns = study->unknowns;
    solution.stepper = stepper_create(solution.arena, grid);
    solution.values = NEW(solution.arena, double, grid_value_count(grid));
    solution.multipliers = NEW(solution.arena, double, study->optimizing ? grid_equation_count(grid) : 0);
    load(study, grid, source, solution.values);
    if (study->optimizing) {
        solution.optimum = find_optimum(study, &solution, level, source, scaled);
    } else { // a guess of the states picks the branch of a steady problem; in time, the step before is a
             // safer one
        bool solved = march(solution.stepper, solution.values, source.has_states && grid->step_count == 1);
        solution.optimum.outcome = solved ? OUTCOME_SOLVED : OUTCOME_FAILED;
    }
    solution.cost = grid_cost(grid, solution.values, nullptr);
    return solution;
}

static void read_field(const Study *study, const Solution *solution, int field, const Raster *raster,
                       double *samples) {
    if (study->optimizing && field >= study->form->problem->state_count &&
        field < form_field_count(study->form))
        grid_read_control(solution->grid, solution->values, field, raster, samples);
    else
        grid_read_field(solution->grid, solution->values, solution->multipliers, field, raster, samples);
}

static void add_unseen_switches(Study *study) {
    const Solution *fine = &study->solutions[FINE];
    const Problem *problem = study->form->problem;
    study->switches = NEW(study->sample_arena, Roughness, problem->control_count);
    for (int c = 0; study->optimizing && c < problem->control_count; c++) {
        int field = problem_control_field(problem, c);
        study->switches[c] =
            unseen_switches(study->sample_arena, &study->mesh, fine->grid, fine->values, field);
        study->errors[field] = hypot(study->errors[field], sqrt(roughness_total(&study->switches[c])));
    }
}

static void compare(Study *study) {
    int per_element[AXES], least = LEAST_SAMPLES[study->form->problem->coordinate_count];
    for (int a = 0; a < AXES; a++) {
        size_t exact = 1 + (a == TIME_AXIS ? study->orders[FINE].stages : study->orders[FINE].degree);
        size_t wanted = larger(exact, (least + study->mesh.counts[a] - 1) / study->mesh.counts[a]);
        per_element[a] = wanted < MOST_NODES ? (int)wanted : MOST_NODES;
    }
    arena_free(study->sample_arena);
    study->sample_arena = arena_create(study->arena);
    study->raster = raster_gauss(study->sample_arena, study->form, &study->mesh, per_element);
    size_t size = raster_size(&study->raster);
    for (Level level = COARSE; level <= FINE; level++) {
        study->samples[level] = NEW(study->sample_arena, double, study->field_count *size);
        for (int field = 0; field < study->field_count; field++)
            read_field(study, &study->solutions[level], field, &study->raster,
                       study->samples[level] + field * size);
    }
    for (int field = 0; field < study->field_count; field++) {
        const double *fine = study->samples[FINE] + field * size;
        study->by_radius[field] = field >= form_field_count(study->form) &&
                                  is_infinite_at_pole(study->sample_arena, study->form, &study->raster, fine);
        for (Level level = COARSE; study->by_radius[field] && level <= FINE; level++)
            weigh_by_radius(study->form, &study->raster, study->samples[level] + field * size);
        double natural = study->scales.naturals[field];
        Extent extent = raster_extent(&study->raster, fine, nullptr);
        study->errors[field] = raster_extent(&study->raster, fine, study->samples[COARSE] + field * size).rms;
        bool vanishing =
            extent.rms < 1e-4 * natural && extent.rms < study->errors[field] / 10; // as the degree rises
        study->sizes[field] = vanishing ? natural : extent_scale(extent, natural);
    }
    add_unseen_switches(study);
}

// With no controls there is one solution, and it meets the limits or does not.
static void test_limits(const Study *study, Solution *solution) {
    if (study->form->problem->control_count || !study->form->constrained ||
        solution->optimum.outcome != OUTCOME_SOLVED)
        return;
    Breach breach = constraints_breach(
        constraints_create(solution->arena, solution->grid, &study->scales, solution->values, 1, 1));
    solution->optimum = (Optimum){
        breach.peak > study->run->tol * breach.scale ? OUTCOME_BLOCKED : OUTCOME_SOLVED, .breach = breach};
}

// Keeps the solutions that it has if the equations cannot be solved on the new mesh.
static Outcome solve_on(Study *study, const Mesh *mesh, Source source, bool scaled) {
    Solution coarse = solve_level(study, mesh, COARSE, source, scaled),
             fine = {.optimum.outcome = OUTCOME_FAILED};
    if (coarse.optimum.outcome != OUTCOME_FAILED) {
        rescale(study, &coarse);
        fine = solve_level(study, mesh, FINE, study->optimizing ? source_of(&coarse) : source, true);
        test_limits(study, &coarse);
        test_limits(study, &fine);
    }
    Outcome outcome =
        coarse.optimum.outcome > fine.optimum.outcome ? coarse.optimum.outcome : fine.optimum.outcome;
    if (fine.optimum.outcome == OUTCOME_FAILED || (outcome == OUTCOME_STOPPED && study_has_solution(study))) {
        arena_free(coarse.arena);
        arena_free(fine.arena);
        return outcome;
    }
    arena_free(study->solutions[COARSE].arena);
    arena_free(study->solutions[FINE].arena);
    study->solutions[COARSE] = coarse;
    study->solutions[FINE] = fine;
    study->mesh = *mesh;
    study->outcome = outcome;
    study->left_saddle |= coarse.optimum.left_saddle || fine.optimum.left_saddle;
    compare(study);
    return outcome;
}

void study_solve(Study *study, Source source) {
    Mesh mesh = study->mesh;
    study->samples[FINE] = nullptr;
    study->outcome = OUTCOME_FAILED;
    study->left_saddle = false;
    study->rounds = study->troubled_rounds = 0;
    study->early_effort = 0;
    for (int retry = 0;
         retry <= MOST_RETRIES && effort_of(study, &mesh) <= (retry ? MOST_EFFORT : MOST_FIRST_EFFORT);
         retry++) {
        if (solve_on(study, &mesh, source, false) != OUTCOME_FAILED || run_must_stop(study->run))
            return;
        mesh = mesh_halve(study->arena, study->form, &mesh);
    }
}

Roughness study_roughness(const Study *study, const double *allowed) {
    Roughness roughness = roughness_create(study->sample_arena, &study->mesh);
    size_t size = raster_size(&study->raster);
    Order order = study->orders[COARSE];
    for (int field = 0; field < study->field_count; field++) {
        int degrees[AXES] = {order.stages - (field >= study->form->problem->state_count), order.degree,
                             order.degree, order.degree};
        roughness_add(study->sample_arena, &roughness, &study->raster, study->samples[FINE] + field * size,
                      study->samples[COARSE] + field * size, degrees, allowed[field]);
    }
    for (int c = 0; study->optimizing && c < study->form->problem->control_count; c++)
        roughness_add_scaled(&roughness, &study->switches[c],
                             allowed[problem_control_field(study->form->problem, c)]);
    if (study->rounds >= PATIENT_ROUNDS && !study_is_resolved(study)) // what it damps away looks smooth
        roughness_spread(&roughness);
    return roughness;
}

bool study_is_resolved(const Study *study) {
    for (int state = 0; state < study->form->problem->state_count; state++)
        if (study->errors[state] > UNRESOLVED * study->sizes[state])
            return false;
    return true;
}

// A mesh that is far too coarse can lead from the start to another local minimum.
static bool may_have_strayed(const Study *study) {
    return !study->form->quadratic && (study->outcome != OUTCOME_SOLVED || !study_is_resolved(study));
}

bool study_refine(Study *study, Source source, const Roughness *roughness, double gain) {
    study->troubled_rounds = study->outcome == OUTCOME_UNSETTLED ? study->troubled_rounds + 1 : 0;
    if (study->rounds++ >= MOST_ROUNDS || study->troubled_rounds >= MOST_TROUBLED_ROUNDS ||
        run_must_stop(study->run) || is_futile(study, gain))
        return false;
    Mesh mesh = mesh_refine(study->arena, study->form, roughness, gain);
    if (!is_affordable(study, &mesh))
        mesh = mesh_refine(study->arena, study->form, roughness, 1);
    bool goes_on = study->optimizing && !(source.has_states && may_have_strayed(study));
    return is_affordable(study, &mesh) &&
           solve_on(study, &mesh, goes_on ? source_of(&study->solutions[FINE]) : source, goes_on) <
               OUTCOME_FAILED;
}

double *study_replay(Arena *arena, const Study *study, Level level, Source source) {
    const Solution *solution = &study->solutions[level];
    double *values = COPY(arena, double, solution->values, grid_value_count(solution->grid));
    source.has_states = false;
    load(study, solution->grid, source, values);
    return march(solution->stepper, values, source.read || solution->grid->step_count == 1) ? values
                                                                                            : nullptr;
}

double study_uncontrolled_cost(const Study *study) {
    if (!study->optimizing)
        return NAN;
    Arena *scratch = arena_create(study->arena);
    const double *values = study_replay(scratch, study, FINE, (Source){0});
    double cost = values ? grid_cost(study->solutions[FINE].grid, values, nullptr) : NAN;
    arena_free(scratch);
    return cost;
}

const char *study_fault(const Study *study) {
    if (effort_of(study, &study->mesh) > MOST_FIRST_EFFORT)
        return "its data jump at too many places";
    if (study->form->dimension == 3)
        return "its equations may have no solution, or be too far from plain diffusion for the solver in "
               "three dimensions";
    return "its equations may have no solution, or one that blows up";
}

const char *study_describe(Arena *arena, const Study *study) {
    const Grid *grid = study->solutions[FINE].grid;
    Text text = {.arena = arena};
    for (int a = 1; a <= study->form->dimension; a++)
        text_add(&text, a == 1 ? "%d" : " x %d", study->mesh.counts[a]);
    if (study->form->dimension)
        text_add(&text, " elements of degree %d%s", grid->order.degree, grid->step_count > 1 ? ", " : "");
    if (grid->step_count > 1)
        text_add(&text, "%d steps of %d stages", grid->step_count - 1, grid->order.stages);
    return text.data;
}
