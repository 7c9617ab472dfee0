#include "check/check.h"

#include <math.h>

#include "base/random.h"
#include "base/text.h"
#include "check/measures.h"
#include "grid/fit.h"
#include "grid/vector.h"

enum { CURVE_TIMES = 21 };
static const int PARAMETER_SAMPLES[AXES] = {16, 8, 4, 2}; // besides the middle, by the dimension of space
constexpr double SAME_BASIN = 0.05; // a model this near an optimum that was found before belongs to it

// The check at one value of the parameters.
typedef struct {
    Study *study;
    Reader reader;
    Measures measures;
    double *replay; // on the fine grid, or null
    double uncontrolled_cost;
    bool settled, reusable;
} Trial;

struct Checker {
    Arena *arena, *verdict_arena;
    const Form *form;
    Run *run;
    int trial_count;
    Trial *trials; // the first is at the middle of the parameters
};

// After the middle: opposite corners in pairs, then as many points inside.
static const double *sample_parameters(Checker *checker, int index, Random *random, const double *previous) {
    const Problem *problem = checker->form->problem;
    double *point = form_middle(checker->arena, checker->form);
    for (int i = problem->coordinate_count; index > 0 && i < problem->input_count; i++) {
        const Input *input = &problem->inputs[i];
        double share = random_uniform(random);
        if (2 * index >= checker->trial_count ||
            (index > 2 && problem->input_count == problem->coordinate_count + 1))
            point[i] = input->low + share * (input->high - input->low);
        else
            point[i] = (index % 2 ? share < 0.5 : previous[i] == input->high) ? input->low : input->high;
    }
    return point;
}

static void create_studies(Checker *checker) {
    const Form *form = checker->form;
    Random random = {checker->run->seed};
    const double *parameters = nullptr, *guesses = form_guesses(checker->arena, form);
    for (int i = 0; i < checker->trial_count; i++) {
        parameters = sample_parameters(checker, i, &random, parameters);
        checker->trials[i].study =
            study_create(checker->arena, form, checker->run,
                         form->problem->field_count > form_field_count(form), parameters, guesses);
    }
}

Checker *checker_create(Arena *arena, const Problem *problem, Run *run) {
    Checker *checker = NEW(arena, Checker, 1);
    const Form *form = form_create(arena, problem);
    *checker = (Checker){arena, .form = form, run, 1};
    if (problem->input_count > problem->coordinate_count)
        checker->trial_count += PARAMETER_SAMPLES[form->dimension];
    checker->trials = NEW(arena, Trial, checker->trial_count);
    if (!form->fault)
        create_studies(checker);
    return checker;
}

static bool is_near(Arena *arena, const Study *study, const Model *model) {
    Measures measures = measures_create(arena, study, nullptr);
    measures_compare(&measures, model, form_field_count(study->form));
    for (int field = 0; field < form_field_count(study->form); field++)
        if (measures.items[field].error > SAME_BASIN)
            return false;
    return true;
}

// Newton's method starts from the model, unless an earlier check has already found where that leads.
static void start_trial(Arena *arena, Trial *trial, const Model *model, const double *unknowns) {
    Study *study = trial->study;
    const Form *form = study->form;
    trial->reader = reader_create(arena, study, model, model->outputs, 0, form_field_count(form));
    bool unique = !study->left_saddle &&
                  (study->optimizing ? form->quadratic : form->linear || form->problem->time >= 0);
    if (trial->reusable && (unique || is_near(arena, study, model)))
        return;
    if (form->problem->unknown_count)
        vector_copy(form->problem->unknown_count, unknowns, study->unknowns);
    study_solve(study, reader_source(&trial->reader));
    if (!study_has_solution(study) && !run_must_stop(study->run) &&
        (study->optimizing || !form->problem->control_count))
        study_solve(study, (Source){0}); // the model is no start at all
}

// A field may nearly vanish at some value of the parameters. It is then measured against its size over them
// all.
static double *pooled_scales(Arena *arena, const Checker *checker) {
    int field_count = checker->trials->study->field_count;
    double *floors = NEW(arena, double, field_count + 1);
    for (const Trial *trial = checker->trials; trial < checker->trials + checker->trial_count; trial++) {
        Study *study = trial->study;
        for (int field = 0; field < field_count; field++) {
            Extent extent = raster_extent(
                &study->raster, study->samples[FINE] + field * raster_size(&study->raster), nullptr);
            floors[field] += fmin(study->sizes[field], extent.rms) / checker->trial_count;
        }
        floors[field_count] += fabs(study->solutions[FINE].cost) / checker->trial_count;
    }
    return floors;
}

static void add_replays(Arena *arena, Trial *trial, const double *floors) {
    const Study *study = trial->study;
    double *replays[2];
    for (Level level = COARSE; level <= FINE; level++)
        replays[level] = study->optimizing ? study_replay(arena, study, level, reader_source(&trial->reader))
                                           : study->solutions[level].values;
    trial->replay = replays[FINE];
    trial->uncontrolled_cost = study_uncontrolled_cost(study);
    measures_scale_cost(&trial->measures, trial->uncontrolled_cost, floors);
    measures_add_replays(&trial->measures, replays);
}

// The replays wait until the fields alone ask for no finer grid.
static void run_trial(Arena *arena, Trial *trial, const Model *model, const double *floors) {
    Study *study = trial->study;
    for (;;) {
        double gain;
        trial->measures = measures_create(arena, study, floors);
        measures_compare(&trial->measures, model,
                         model->output_count < study->field_count ? model->output_count : study->field_count);
        bool early = !measures_decide(&trial->measures, &gain);
        if (early && measures_refine(&trial->measures, study, reader_source(&trial->reader), gain))
            continue;
        add_replays(arena, trial, floors);
        trial->settled = measures_decide(&trial->measures, &gain);
        if (trial->settled || early ||
            !measures_refine(&trial->measures, study, reader_source(&trial->reader), gain))
            break;
    }
    const Problem *problem = study->form->problem;
    trial->reusable = study->outcome == OUTCOME_SOLVED && !problem->unknown_count &&
                      (study->optimizing || !problem->control_count);
}

static Verdict trial_verdict(Arena *arena, Trial *trial, const Model *model, const double *floors) {
    run_trial(arena, trial, model, floors);
    return measures_verdict(arena, &trial->measures, trial->settled);
}

// A solution that is right for its unknowns is still wrong if those are not the best fit. So the grid fits
// them again, from where they are, and the answer must match that solution too.
static Verdict verdict_on_fit(Arena *arena, Trial *trial, const Model *model, Verdict at_its_values) {
    Study *study = trial->study;
    fit_unknowns(arena, study);
    study_solve(study, reader_source(&trial->reader));
    if (run_must_stop(study->run) || !study_has_solution(study))
        return verdict_without_grid(STATUS_INACCURATE,
                                    "The grid could not confirm that the unknowns are the best fit.");
    Verdict verdict = trial_verdict(arena, trial, model, nullptr);
    if (at_its_values.status == STATUS_VERIFIED && verdict.status == STATUS_INACCURATE)
        verdict.message =
            text_format(arena, "Other values of the unknowns fit the data better. %s", verdict.message);
    if (at_its_values.status == STATUS_INACCURATE && verdict.status != STATUS_INACCURATE)
        return at_its_values;
    return verdict;
}

static void add_curves(Arena *arena, Trial *trial, Verdict *verdict) {
    const Study *study = trial->study;
    const Problem *problem = study->form->problem;
    if (problem->time < 0 || !trial->replay)
        return;
    const Input *time = &problem->inputs[problem->time];
    verdict->time_count = CURVE_TIMES;
    verdict->times = NEW(arena, double, CURVE_TIMES);
    verdict->errors_by_time = NEW(arena, double, CURVE_TIMES *(size_t)problem->state_count);
    for (int t = 0; t < CURVE_TIMES; t++)
        verdict->times[t] = time->low + (time->high - time->low) * t / (CURVE_TIMES - 1);
    Raster raster = study->raster, slice = raster;
    raster.counts[TIME_AXIS] = CURVE_TIMES;
    raster.at[TIME_AXIS] = verdict->times;
    slice.counts[TIME_AXIS] = 1;
    slice.weights[TIME_AXIS] = &(double){1};
    Arena *scratch = arena_create(arena);
    size_t size = raster_size(&raster), slice_size = raster_size(&slice);
    double *modelled = NEW(scratch, double, size * trial->reader.count),
           *replayed = NEW(scratch, double, size);
    reader_read(&trial->reader, &raster, modelled);
    for (int state = 0; state < problem->state_count; state++) {
        grid_read_field(study->solutions[FINE].grid, trial->replay, nullptr, state, &raster, replayed);
        for (size_t t = 0; t < CURVE_TIMES; t++)
            verdict->errors_by_time[t * problem->state_count + state] =
                raster_extent(&slice, modelled + state * size + t * slice_size, replayed + t * slice_size)
                    .rms /
                trial->measures.items[state].scale;
    }
    arena_free(scratch);
}

static const char *with_parameters(Arena *arena, const Study *study, const char *message) {
    const Problem *problem = study->form->problem;
    Text text = {.arena = arena};
    text_add(&text, "%s", message);
    for (int i = problem->coordinate_count; i < problem->input_count; i++)
        text_add(&text, "%s%s = %.4g%s", i == problem->coordinate_count ? " That is at " : ", ",
                 problem->inputs[i].name, study->parameters[i], i + 1 == problem->input_count ? "." : "");
    return text.data;
}

static double *worst_of(double *so_far, double *others, int count) {
    for (int i = 0; so_far && others && i < count; i++)
        so_far[i] = fmax(so_far[i], others[i]);
    return so_far ? so_far : others;
}

// The statuses are in order of gravity.
static void merge(const Problem *problem, Verdict *verdict, Verdict other) {
    other.errors = worst_of(verdict->errors, other.errors, problem->field_count);
    other.grid_errors = worst_of(verdict->grid_errors, other.grid_errors, problem->field_count);
    other.violations = worst_of(verdict->violations, other.violations, problem->limit_count);
    if (other.status > verdict->status ||
        (other.status == verdict->status && !(other.excess <= verdict->excess)))
        *verdict = other;
}

Verdict checker_judge(Checker *checker, const Model *model, const double *unknowns) {
    const Form *form = checker->form;
    arena_free(checker->verdict_arena);
    Arena *arena = checker->verdict_arena = arena_create(checker->arena);
    if (form->fault)
        return verdict_without_grid(STATUS_UNCHECKED,
                                    text_format(arena, "No grid can check this problem: %s.", form->fault));
    if (form->problem->control_count && !form->problem->cost_count && form->constrained)
        return verdict_without_grid(STATUS_UNCHECKED,
                                    "With no cost, the grid cannot tell which of the controls that meet the "
                                    "constraints is wanted: add `minimize`.");

    Trial *middle = checker->trials, *end = middle + checker->trial_count;
    for (Trial *trial = middle; trial < end; trial++) {
        run_report(checker->run, "check", trial - middle, NAN, NAN);
        start_trial(arena, trial, model, unknowns);
        if (!study_has_solution(trial->study)) {
            trial->reusable = false;
            const char *message = text_format(arena, "The problem could not be solved on a grid: %s.",
                                              study_fault(trial->study));
            return verdict_without_grid(STATUS_UNCHECKED, with_parameters(arena, trial->study, message));
        }
    }
    const double *floors = checker->trial_count > 1 ? pooled_scales(arena, checker) : nullptr;
    Verdict verdict = verdict_without_grid(STATUS_VERIFIED, nullptr);
    for (Trial *trial = middle; trial < end; trial++) {
        Verdict own = trial_verdict(arena, trial, model, floors);
        if (form->problem->unknown_count && own.status != STATUS_UNCHECKED) {
            own = verdict_on_fit(arena, trial, model, own);
            if (!own.errors)
                return own;
        }
        own.message = with_parameters(arena, trial->study, own.message);
        merge(form->problem, &verdict, own);
    }
    if (middle->replay && form->problem->cost_count)
        verdict.cost = grid_cost(middle->study->solutions[FINE].grid, middle->replay, nullptr);
    verdict.uncontrolled_cost = middle->uncontrolled_cost;
    add_curves(arena, middle, &verdict);
    verdict.reference = study_as_model(arena, middle->study, form->dimension < 2 ? 2 : 1);
    return verdict;
}
