#include "check/measures.h"

#include <math.h>

#include "base/text.h"
#include "grid/pole.h"
#include "grid/vector.h"

constexpr double ADJOINT_ALLOWANCE = 10; // times --tol
constexpr double COST_ALLOWANCE = 5;     // times --tol
constexpr double SURE_SHARE = 0.3;       // an error is known once its doubt is this part of it

static const Piece *limit_piece(const Grid *grid, int limit) {
    for (const Piece *piece = grid->pieces; piece < grid->pieces + grid->form->term_count; piece++)
        if (piece->term->kind == TERM_LIMIT && piece->term->limit == limit)
            return piece;
    return nullptr; // its formula is zero
}

Measures measures_create(Arena *arena, const Study *study, const double *floors) {
    const Form *form = study->form;
    const Solution *fine = &study->solutions[FINE];
    Measures measures = {study, study->field_count + 1 + form->problem->limit_count, .limits_count = true};
    measures.items = NEW(arena, Measure, measures.count);
    measures.breaches = roughness_create(arena, &study->mesh);
    measures.cost = measures.items + study->field_count;
    measures.limits = measures.cost + 1;
    double tol = study->run->tol, *sizes = NEW(arena, double, study->field_count);
    for (int field = 0; field < study->field_count; field++) {
        bool given = field >= form->problem->state_count && !study->optimizing;
        sizes[field] = fmax(study->sizes[field], floors ? floors[field] : 0);
        measures.items[field] =
            (Measure){0, given ? 0 : study->errors[field] / sizes[field],
                      field < form_field_count(form) ? tol : ADJOINT_ALLOWANCE * tol, sizes[field]};
    }
    *measures.cost = (Measure){.allowed = COST_ALLOWANCE * tol, .scale = 1};
    for (int limit = 0; limit < form->problem->limit_count; limit++) {
        const Piece *piece = limit_piece(fine->grid, limit);
        measures.limits[limit] = (Measure){
            .allowed = tol, .scale = piece ? constraint_scale(fine->grid, piece, fine->values, sizes) : 1};
    }
    return measures;
}

void measures_scale_cost(Measures *measures, double uncontrolled, const double *floors) {
    const Study *study = measures->study;
    double best = fabs(study->solutions[FINE].cost), tol = study->run->tol;
    double natural = fabs(uncontrolled) > 1e-7 * study->scales.cost ? fabs(uncontrolled) : study->scales.cost;
    double scale = best <= fmin(fmax(0.01 * tol * tol, 1e-13), 1e-7) * fmin(natural, study->scales.cost)
                       ? natural
                       : best;
    measures->cost->scale = fmax(scale, floors ? floors[study->field_count] : 0);
    measures->cost->doubt =
        fabs(study->solutions[FINE].cost - study->solutions[COARSE].cost) / measures->cost->scale;
}

// NaN counts as the largest.
static double largest_of(const double *values, size_t count, double largest) {
    for (size_t i = 0; i < count; i++)
        largest = isnan(values[i]) ? INFINITY : values[i] > largest ? values[i] : largest;
    return largest;
}

static void locate_breaches(const Raster *raster, const double *samples, const Measure *measure,
                            Roughness *breaches) {
    for (size_t i = 0; i < raster_size(raster); i++) {
        double at[AXES], excess = samples[i] / (measure->allowed * measure->scale);
        if (!(excess > 0.5))
            continue;
        for (int a = AXES - 1, rest = (int)i; a >= 0; rest /= raster->counts[a--])
            at[a] = raster->at[a][rest % raster->counts[a]];
        roughness_add_at(breaches, at, excess * excess);
    }
}

// At the study's samples and the ends of each axis.
static void compare_limit(Arena *arena, Measures *measures, const Model *model, const Term *limit) {
    const Study *study = measures->study;
    Measure *measure = &measures->limits[limit->limit];
    Raster raster = study->raster;
    for (int a = 0; a < AXES; a++) {
        int count = raster.counts[a];
        if (study->form->coordinates[a] < 0)
            continue;
        bool fixed = form_axis_in(study->form, a, limit->place.fixed);
        double *at = NEW(arena, double, count + 2);
        at[0] = fixed ? limit->place.at[study->form->coordinates[a]] : study->mesh.edges[a][0];
        vector_copy(count, raster.at[a], at + 1);
        at[count + 1] = study->mesh.edges[a][study->mesh.counts[a]];
        raster.at[a] = at;
        raster.counts[a] = fixed ? 1 : count + 2;
    }
    const Expr *formula = study_formula(arena, study, model, limit->formula);
    Reader reader = reader_create(arena, study, model, &formula, 0, 1);
    double *samples = NEW(arena, double, raster_size(&raster));
    reader_read(&reader, &raster, samples);
    measure->error = fmax(measure->error, largest_of(samples, raster_size(&raster), 0) / measure->scale);
    locate_breaches(&raster, samples, measure, &measures->breaches);
}

void measures_compare(Measures *measures, const Model *model, int field_count) {
    const Study *study = measures->study;
    const Form *form = study->form;
    Arena *scratch = arena_create(study->arena);
    for (Measure *limit = measures->limits; limit < measures->items + measures->count; limit++)
        limit->error = 0;
    const Expr **formulas = COPY(scratch, const Expr *, model->outputs, field_count);
    for (int field = form_field_count(form); field < field_count; field++)
        formulas[field] =
            expr_mul(model->pool, formulas[field],
                     study_formula(scratch, study, model, form->divisors[field - form_field_count(form)]));
    Reader reader = reader_create(scratch, study, model, formulas, 0, field_count);
    size_t size = raster_size(&study->raster);
    double *samples = NEW(scratch, double, field_count *size);
    reader_read(&reader, &study->raster, samples);
    for (int field = 0; field < field_count; field++) {
        if (study->by_radius[field])
            weigh_by_radius(form, &study->raster, samples + field * size);
        double miss =
            raster_extent(&study->raster, samples + field * size, study->samples[FINE] + field * size).rms;
        bool given = field >= form->problem->state_count && !study->optimizing;
        measures->items[field].error = isnan(miss) ? INFINITY
                                       : given     ? 0
                                                   : miss / measures->items[field].scale;
    }
    for (const Term *term = form->terms; term < form->terms + form->term_count; term++)
        if (term->kind == TERM_LIMIT)
            compare_limit(scratch, measures, model, term);
    arena_free(scratch);
}

static double grid_violation(const Grid *grid, const double *values, int limit) {
    const Piece *piece = limit_piece(grid, limit);
    double worst = 0;
    for (int step = 0; piece && step < grid->step_count; step++) {
        size_t count = piece_run(grid, piece, piece->term->value, values, step);
        worst = largest_of(grid->results, count, worst);
    }
    return worst;
}

void measures_add_replays(Measures *measures, double *const replays[2]) {
    const Solution *solutions = measures->study->solutions;
    Measure *cost = measures->cost;
    if (!replays[COARSE] || !replays[FINE]) {
        cost->error = INFINITY;
        return;
    }
    double coarse = grid_cost(solutions[COARSE].grid, replays[COARSE], nullptr),
           fine = grid_cost(solutions[FINE].grid, replays[FINE], nullptr);
    cost->error = isfinite(fine) ? fabs(fine - solutions[FINE].cost) / cost->scale : INFINITY;
    cost->doubt = fmax(cost->doubt, fabs(fine - coarse) / cost->scale);
    for (int limit = 0; limit < measures->study->form->problem->limit_count; limit++) {
        Measure *measure = &measures->limits[limit];
        double violation = grid_violation(solutions[FINE].grid, replays[FINE], limit) / measure->scale;
        double doubt =
            fabs(grid_violation(solutions[COARSE].grid, replays[COARSE], limit) / measure->scale - violation);
        if (violation + doubt > measure->error)
            *measure = (Measure){fmax(violation, measure->error), doubt, measure->allowed, measure->scale};
    }
}

static const Measure *counted_end(const Measures *measures) {
    return measures->limits_count ? measures->items + measures->count : measures->limits;
}

double measures_excess(const Measures *measures, int *worst) {
    double excess = -1;
    for (const Measure *measure = measures->items; measure < counted_end(measures); measure++) {
        double own = (measure->error + measure->doubt) / measure->allowed;
        if (!(own <= excess)) {
            excess = isnan(own) ? INFINITY : own;
            *worst = (int)(measure - measures->items);
        }
    }
    return excess;
}

// A near miss may be the doubt's alone. Where grids are cheap, finding that out costs less than training on.
static double sure_share(const Measures *measures, const Measure *measure) {
    bool near_miss = measure->error - measure->doubt < measure->allowed;
    return near_miss && measures->study->form->dimension < 2 ? SURE_SHARE / 5 : SURE_SHARE;
}

// The measure that fails most among those that a finer grid would not clear, or null. At a jump, the two
// grids may err alike, and so by more than they differ.
static const Measure *sure_miss(const Measures *measures, bool last_word) {
    const Measure *worst = nullptr;
    for (const Measure *measure = measures->items; measure < counted_end(measures); measure++) {
        bool sure =
            measure->doubt <= (last_word ? SURE_SHARE : sure_share(measures, measure)) * measure->error ||
            (last_word && measure->error - 2 * measure->doubt > measure->allowed);
        if (sure && (isinf(measure->error) || study_is_resolved(measures->study)) &&
            measure->error + measure->doubt > measure->allowed &&
            (!worst || measure->error / measure->allowed > worst->error / worst->allowed))
            worst = measure;
    }
    return worst;
}

// A condition that breaks a limit does so only on its face, but by the same amount on any grid.
bool study_is_infeasible(const Study *study) {
    Optimum low = study->solutions[COARSE].optimum, high = study->solutions[FINE].optimum;
    Breach coarse = low.breach, fine = high.breach;
    double allowed = study->run->tol * fine.scale;
    return low.outcome == OUTCOME_BLOCKED && high.outcome == OUTCOME_BLOCKED && coarse.term == fine.term &&
           ((fine.rms > allowed && fabs(coarse.rms - fine.rms) < 0.1 * fine.rms) ||
            (fine.peak > allowed && fabs(coarse.peak - fine.peak) < 1e-3 * fine.peak));
}

// A breach that is small may come from the grid alone, as where a limit meets a condition.
static bool has_optimum(const Study *study) {
    return study->outcome == OUTCOME_SOLVED ||
           (study->outcome == OUTCOME_BLOCKED &&
            study->solutions[FINE].optimum.breach.size <= study->run->tol);
}

bool measures_decide(const Measures *measures, double *gain) {
    int worst = 0;
    bool known = true;
    *gain = 1.5;
    for (const Measure *measure = measures->items; measure < counted_end(measures); measure++) {
        *gain = fmax(*gain, 1.5 * measure->doubt /
                                fmax(sure_share(measures, measure) * measure->error,
                                     measure->allowed - measure->error));
        known &= measure >= measures->cost || measure->doubt <= fmax(measure->error, measure->allowed / 2);
    }
    if (!has_optimum(measures->study))
        return study_is_infeasible(measures->study);
    if (!study_is_resolved(measures->study))
        *gain = fmax(*gain, 10);
    return measures_excess(measures, &worst) <= 1 || (known && sure_miss(measures, false));
}

bool measures_refine(const Measures *measures, Study *study, Source source, double gain) {
    double *allowed = NEW(study->arena, double, study->field_count);
    for (int field = 0; field < study->field_count; field++) {
        const Measure *measure = &measures->items[field];
        bool given = field >= study->form->problem->state_count && !study->optimizing;
        allowed[field] = given ? INFINITY : measure->scale * measure->allowed;
    }
    Roughness roughness = study_roughness(study, allowed);
    return study_refine(study, source, &roughness, gain);
}

Verdict verdict_without_grid(Status status, const char *message) {
    return (Verdict){status, message, .excess = NAN, .cost = NAN, .uncontrolled_cost = NAN};
}

static const char *subject_of(Arena *arena, const Measures *measures, const Measure *measure) {
    const Problem *problem = measures->study->form->problem;
    if (measure >= measures->limits)
        return text_format(arena, "the limit `%s`", problem->limits[measure - measures->limits].origin.text);
    return measure == measures->cost ? "the cost" : problem->field_names[measure - measures->items];
}

static const char *miss_message(Arena *arena, const Measures *measures, const Measure *miss) {
    const char *subject = subject_of(arena, measures, miss);
    Text text = {.arena = arena};
    if (isinf(miss->error))
        text_add(&text,
                 miss == measures->cost
                     ? "The equations cannot be solved under this control: %s is not finite."
                     : "The answer is not finite in %s.",
                 subject);
    else if (miss >= measures->limits)
        text_add(&text, "The answer breaks %s by %.3g, where --tol allows %.3g.", subject,
                 miss->error * miss->scale, miss->allowed * miss->scale);
    else
        text_add(&text, "The error in %s is %.1e, give or take %.0e, where --tol allows %g.", subject,
                 miss->error, miss->doubt, miss->allowed);
    if (measures->study->left_saddle)
        text_add(&text, " The search ended at a saddle of the cost, not at a minimum; a `guess` for the "
                        "control may help.");
    else if (miss < measures->items + form_field_count(measures->study->form) &&
             measures->study->optimizing && miss->error > 0.1 && measures->cost->error < 1e-4)
        text_add(&text, " Yet its cost is as low as the grid's, so the optimum may not be unique: give the "
                        "controls a small price.");
    return text.data;
}

static const char *infeasible_message(Arena *arena, const Study *study) {
    Breach breach = study->solutions[FINE].optimum.breach;
    const char *opening = !study->optimizing    ? "The solution breaks"
                          : study->form->linear ? "No control meets"
                                                : "The grid finds no control that meets";
    return text_format(arena, "%s `%s` (line %d)%s by up to %.3g.", opening, breach.term->origin.text,
                       breach.term->origin.line, study->optimizing ? ": the nearest misses it" : "",
                       breach.peak);
}

static void conclude(Arena *arena, const Measures *measures, bool settled, Verdict *verdict) {
    const Study *study = measures->study;
    int worst = 0;
    verdict->excess = measures_excess(measures, &worst);
    const Measure *miss = sure_miss(measures, !settled), *weakest = &measures->items[worst];
    verdict->status = STATUS_UNCHECKED;
    if (study_is_infeasible(study)) {
        verdict->status = STATUS_INFEASIBLE;
        verdict->message = infeasible_message(arena, study);
    } else if (!has_optimum(study)) {
        verdict->message =
            study->outcome == OUTCOME_STOPPED
                ? "The search for the optimum on the grid was cut short."
                : "The search for the optimum on the grid did not settle. The cost may have no "
                  "minimum, or a kink at it, or a control may need a small price.";
    } else if (verdict->excess <= 1) {
        verdict->status = STATUS_VERIFIED;
        verdict->message = text_format(
            arena, "The grid puts every error within --tol; the nearest is %s, at %.0f%% of what it allows.",
            subject_of(arena, measures, weakest), ceil(100 * verdict->excess));
    } else if (miss) {
        verdict->status = STATUS_INACCURATE;
        verdict->message = miss_message(arena, measures, miss);
    } else {
        verdict->message = text_format(
            arena,
            "No affordable grid is fine enough: on %s, the error in %s is below %.1e, of which %.1e is "
            "the grid's own, where --tol allows %g.",
            verdict->grid, subject_of(arena, measures, weakest), weakest->error + weakest->doubt,
            weakest->doubt, weakest->allowed);
    }
}

Verdict measures_verdict(Arena *arena, const Measures *measures, bool settled) {
    const Study *study = measures->study;
    const Problem *problem = study->form->problem;
    Verdict verdict = verdict_without_grid(STATUS_UNCHECKED, nullptr);
    verdict.grid = study_describe(arena, study);
    conclude(arena, measures, settled, &verdict);
    for (int field = 0; field < study->field_count; field++)
        if (study->by_radius[field] && has_optimum(study))
            verdict.message =
                text_format(arena, "%s %s is infinite on the axis, so it is measured times the radius.",
                            verdict.message, problem->field_names[field]);
    verdict.at_saddle = verdict.status == STATUS_INACCURATE && study->left_saddle;
    verdict.violations = NEW(arena, double, problem->limit_count);
    for (int limit = 0; limit < problem->limit_count; limit++)
        verdict.violations[limit] = measures->limits[limit].error * measures->limits[limit].scale;
    if (!has_optimum(study))
        return verdict;
    verdict.errors = NEW(arena, double, problem->field_count);
    verdict.grid_errors = NEW(arena, double, problem->field_count);
    for (int field = 0; field < problem->field_count; field++) {
        verdict.errors[field] = field < study->field_count ? measures->items[field].error : NAN;
        verdict.grid_errors[field] = field < study->field_count ? measures->items[field].doubt : NAN;
    }
    return verdict;
}
