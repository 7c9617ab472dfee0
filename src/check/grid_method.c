// The grid's own answers: `--method grid` and `simulate`.
#include <math.h>

#include "base/error.h"
#include "base/text.h"
#include "check/measures.h"
#include "formula/calculus.h"
#include "grid/fit.h"

// Of what --tol allows: the part for the grid's error, and for that of the lattices that store it.
constexpr double GRID_SHARE = 0.7;
constexpr double LATTICE_SHARE = 0.1;
constexpr double MOST_LATTICE_VALUES = 3e7;
enum { MOST_FITS = 4 };

typedef struct {
    Arena *arena;
    Study *study;
    Reader reader;
    Source source; // of the controls, or of the start
    History *history;
    long iterations;
    bool limits_count;
} Method;

static void on_step(void *context, double cost, double change) {
    Method *method = context;
    Run *run = method->study->run;
    history_add(method->history, ++method->iterations, run_seconds(run), &cost);
    run_report(run, "grid", method->iterations, cost, change);
}

static Method *method_create(Arena *arena, const Problem *problem, Run *run, bool optimizing,
                             const char *what) {
    const Form *form = form_create(arena, problem);
    if (form->fault)
        fail(ERROR_INPUT, "%s cannot take %s: %s", what, problem->source.name, form->fault);
    if (problem->input_count > problem->coordinate_count)
        fail(ERROR_INPUT, "%s cannot take `parameters`: move `%s` to `constants`", what,
             problem->inputs[problem->coordinate_count].name);
    Method *method = NEW(arena, Method, 1);
    *method = (Method){
        arena,
        study_create(arena, form, run, optimizing, form_middle(arena, form), form_guesses(arena, form)),
        .history = NEW(arena, History, 1)};
    static const char *const NAMES[] = {"cost"};
    *method->history = (History){arena, .name_count = 1, .names = COPY(arena, const char *, NAMES, 1)};
    method->study->watcher = (Watcher){on_step, method, &method->iterations};
    return method;
}

// `formulas` are those of a model, for the fields from `first` up to the last control.
static void start_from(Method *method, const Model *model, const Expr *const *formulas, int first) {
    method->reader = reader_create(method->arena, method->study, model, formulas, first,
                                   form_field_count(method->study->form) - first);
    method->source = reader_source(&method->reader);
}

static void solve_first(Method *method) {
    study_solve(method->study, method->source);
    if (!study_has_solution(method->study))
        fail(ERROR_INPUT, "%s could not be solved on a grid: %s", method->study->form->problem->source.name,
             study_fault(method->study));
}

static Measures own_measures(const Method *method, double uncontrolled_cost) {
    Measures measures = measures_create(method->arena, method->study, nullptr);
    measures_scale_cost(&measures, uncontrolled_cost, nullptr);
    measures.limits_count = method->limits_count;
    return measures;
}

static bool took_all_steps(const Study *study) {
    return (study->optimizing || study->form->problem->unknown_count) &&
           watcher_is_done(&study->watcher, study->run);
}

static bool may_go_on(const Method *method) {
    return !took_all_steps(method->study) && !study_is_infeasible(method->study);
}

// Until the two solutions agree. Returns whether it refined at all.
static bool refine(Method *method, double uncontrolled_cost) {
    for (bool refined = false;; refined = true) {
        Measures measures = own_measures(method, uncontrolled_cost);
        double gain;
        for (int i = 0; i < measures.count; i++)
            measures.items[i].allowed *= GRID_SHARE;
        if (measures_decide(&measures, &gain) || !may_go_on(method) ||
            !measures_refine(&measures, method->study, method->source, gain))
            return refined;
    }
}

// On lattices that are dense enough to add little error.
static const Model *store(const Method *method, Measures *measures) {
    const Study *study = method->study;
    int coordinates = study->form->problem->coordinate_count;
    for (double density = coordinates > 2 ? 1.5 : 3;;) {
        Arena *arena = arena_create(method->arena);
        const Model *model = study_as_model(arena, study, density);
        measures_compare(measures, model, study->field_count);
        double excess = 0;
        for (int field = 0; field < study->field_count; field++)
            excess =
                fmax(excess, measures->items[field].error / (LATTICE_SHARE * measures->items[field].allowed));
        density *= fmax(1.3, pow(excess, 0.3));
        if (excess <= 1 || density > 32 ||
            (double)grid_value_count(study->solutions[FINE].grid) * pow(density, coordinates) >
                MOST_LATTICE_VALUES)
            return model;
        arena_free(arena);
    }
}

static bool breaks_a_limit(const Measures *measures) {
    int worst = 0;
    return measures_excess(measures, &worst) > 1 && measures->items + worst >= measures->limits;
}

static GridAnswer finish(Method *method) {
    Study *study = method->study;
    const Problem *problem = study->form->problem;
    double uncontrolled_cost = study_uncontrolled_cost(study);
    GridAnswer answer = {.history = method->history};
    Measures measures;
    do { // a limit holds at the nodes, and between them only once they are close enough
        refine(method, uncontrolled_cost);
        measures = own_measures(method, uncontrolled_cost);
        answer.model = store(method, &measures);
    } while (study->optimizing && breaks_a_limit(&measures) && may_go_on(method) &&
             study_refine(study, method->source, &measures.breaches, 10));

    Verdict *verdict = &answer.verdict;
    study->left_saddle = false; // that is no fault of this answer
    *verdict = measures_verdict(method->arena, &measures, false);
    for (int field = 0; verdict->errors && field < study->field_count; field++)
        verdict->errors[field] += verdict->grid_errors[field];
    verdict->cost = problem->cost_count ? study->solutions[FINE].cost : NAN;
    verdict->uncontrolled_cost = study->rounds ? study_uncontrolled_cost(study) : uncontrolled_cost;
    if (verdict->status == STATUS_UNCHECKED)
        verdict->status = STATUS_INACCURATE;
    if (verdict->status == STATUS_INACCURATE && took_all_steps(study))
        verdict->message = text_format(method->arena, "Stopped at --iterations. %s", verdict->message);
    else if (verdict->status == STATUS_INACCURATE && run_must_stop(study->run))
        verdict->message = text_format(
            method->arena, "%s %s",
            study->run->interrupted ? "Interrupted; --resume goes on." : "Out of time.", verdict->message);
    if (verdict->status == STATUS_INACCURATE && study->run->interrupted)
        verdict->status = STATUS_INTERRUPTED;
    answer.iterations = method->iterations;
    return answer;
}

static void start_from_guesses(Method *method) {
    const Problem *problem = method->study->form->problem;
    const Expr **guesses = NEW(method->arena, const Expr *, problem->control_count);
    for (int i = 0; i < problem->control_count; i++) {
        const Control *control = &problem->controls[i];
        guesses[i] = expr_clip(problem->pool, control->guess ? control->guess : expr_number(problem->pool, 0),
                               control->min, control->max);
    }
    if (problem->control_count)
        start_from(method, model_create(method->arena, problem->pool, problem->input_count), guesses,
                   problem->state_count);
}

// The mesh suits the unknowns, and they the mesh, after a round or two.
static const double *fit(Method *method) {
    Study *study = method->study;
    const double *std_errors = nullptr;
    refine(method, NAN);
    for (int round = 0; round < MOST_FITS; round++) {
        std_errors = fit_unknowns(method->arena, study);
        solve_first(method);
        if (!refine(method, NAN))
            break;
    }
    for (int i = 0; i < study->form->problem->unknown_count; i++)
        if (!isfinite(std_errors[i]))
            run_note(study->run, "The data do not determine `%s` by itself.",
                     study->form->problem->unknowns[i].name);
    return std_errors;
}

GridAnswer grid_method_solve(Arena *arena, const Problem *problem, Run *run, const Model *start) {
    if (problem->control_count && !problem->cost_count)
        fail(ERROR_INPUT, "--method grid needs a cost to choose the controls of %s by: add `minimize`",
             problem->source.name);
    Method *method = method_create(arena, problem, run, problem->control_count > 0, "--method grid");
    method->limits_count = true;
    if (start)
        start_from(method, start, start->outputs, 0);
    else
        start_from_guesses(method);
    solve_first(method);
    const double *std_errors = problem->unknown_count ? fit(method) : nullptr;
    GridAnswer answer = finish(method);
    answer.unknowns = std_errors ? method->study->unknowns : nullptr;
    answer.std_errors = std_errors;
    if (std_errors && answer.verdict.status == STATUS_VERIFIED &&
        (took_all_steps(method->study) || run_must_stop(run))) {
        answer.verdict.status = run->interrupted ? STATUS_INTERRUPTED : STATUS_INACCURATE;
        answer.verdict.message = "The fit was stopped before it had settled.";
    }
    return answer;
}

// A table's rows are where it kinks or steps, unless they are so many that they must be samples of something
// smooth.
static void cut_at_rows(Study *study, const Lattice *lattice) {
    static const int MOST_ROWS[AXES][2] = {
        {20000, 0}, {2000, 32}, {200, 12}, {40, 4}}; // [dimension][time, space]
    for (int a = 0; a < AXES; a++)
        for (int i = 0; i < lattice->axis_count; i++)
            if (lattice->inputs[i] == study->form->coordinates[a] &&
                lattice->node_counts[i] <= MOST_ROWS[study->form->dimension][a > 0])
                mesh_cut(study->arena, &study->mesh, a, lattice->nodes[i], lattice->node_counts[i]);
}

// The controls as given, in place of the grid's copy of them.
static void keep_controls(Model *model, const Problem *problem, const Model *controls) {
    const Expr **fields = NEW(model->arena, const Expr *, controls->field_count);
    for (const Lattice *lattice = controls->lattices; lattice != controls->lattices + controls->lattice_count;
         lattice++)
        fields[lattice->field] = expr_field(model->pool, model_add_lattice(model, *lattice), (Orders){0});
    for (int i = 0; i < problem->control_count; i++)
        model->outputs[problem_control_field(problem, i)] = expr_substitute_fields(
            model->pool, expr_rewrite(model->pool, controls->outputs[i], nullptr, nullptr), fields, nullptr);
}

GridAnswer grid_method_simulate(Arena *arena, const Problem *problem, Run *run, const Model *controls) {
    if (problem->unknown_count)
        fail(ERROR_INPUT, "`simulate` needs a value for the unknown `%s`: move it to `constants`",
             problem->unknowns->name);
    Method *method = method_create(arena, problem, run, false, "`simulate`");
    if (controls)
        start_from(method, controls, controls->outputs, problem->state_count);
    for (int i = 0; controls && i < controls->lattice_count; i++)
        cut_at_rows(method->study, &controls->lattices[i]);
    solve_first(method);
    GridAnswer answer = finish(method);
    if (controls && !controls->network_count && !controls->scalar_count)
        keep_controls((Model *)answer.model, problem, controls);
    return answer;
}
