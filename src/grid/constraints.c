#include "grid/constraints.h"

#include <math.h>

#include "grid/vector.h"

#define EACH_SET(set, constraints)                                                                           \
    for (const ConstraintSet *set = (constraints)->sets;                                                     \
         (set) != (constraints)->sets + (constraints)->set_count; (set)++)

static bool has_slack(const ConstraintSet *set) {
    return set->piece->term->kind != TERM_TARGET;
}

// A step may cross zero at this share of the points, where it is cut short instead. Otherwise the smallest
// elements of a graded mesh would set the pace.
constexpr double CROSSING_SHARE = 0.05;
constexpr double CUT_SHORT = 0.1;
constexpr double FIRST_BARRIER = 100; // times the margin squared, in the cost's scale
constexpr double BOUND_SOFTNESS = 1e-14;
constexpr double DUAL_GROWTH = 10;
constexpr double VANISHING = 1e-40; // stands for the zero slack or dual of an active set

static double moved(double value, double step) {
    return value + step > 0 ? value + step : CUT_SHORT * value;
}

static void start_set(Constraints *constraints, const ConstraintSet *set, double margin, double mu) {
    const Piece *piece = set->piece;
    for (size_t i = 0, at = set->first; i < set->count; i++, at++) {
        int row = piece->first_row + (int)(i / piece->point_count);
        constraints->weights[at] =
            piece_duration(constraints->grid, piece, row) * piece->weights[i % piece->point_count];
        if (has_slack(set)) {
            constraints->slacks[at] = fmax(fabs(constraints->values[at]), margin * set->scale);
            constraints->duals[at] = mu / constraints->slacks[at];
        }
    }
    constraints->inequality_weight += has_slack(set);
}

Constraints *constraints_create(Arena *arena, const Grid *grid, const GridScales *scales,
                                const double *values, double margin, double softness) {
    Constraints *constraints = NEW(arena, Constraints, 1);
    *constraints = (Constraints){grid, .cost_scale = scales->cost};
    for (const Piece *piece = grid->pieces; piece < grid->pieces + grid->form->term_count; piece++) {
        if (!term_is_constraint(piece->term))
            continue;
        double scale = constraint_scale(grid, piece, values, scales->swings);
        double own =
            (piece->term->kind == TERM_BOUND ? BOUND_SOFTNESS : softness) * scale * scale / scales->cost;
        PUSH(arena, constraints->sets, constraints->set_count,
             (ConstraintSet){piece, constraints->count, piece_size(piece), scale, own, own,
                             .partials = NEW(arena, double, piece->term->jet_count *piece_size(piece))});
        constraints->count += piece_size(piece);
    }
    double **arrays[] = {&constraints->weights,    &constraints->values, &constraints->slacks,
                         &constraints->duals,      &constraints->aims,   &constraints->slack_steps,
                         &constraints->dual_steps, &constraints->work};
    for (int i = 0; i < LENGTH(arrays); i++)
        *arrays[i] = NEW(arena, double, constraints->count);
    constraints_evaluate(constraints, values);
    EACH_SET(set, constraints)
    start_set(constraints, set, margin, FIRST_BARRIER * margin * margin * scales->cost);
    return constraints;
}

void constraints_evaluate(Constraints *constraints, const double *values) {
    const Grid *grid = constraints->grid;
    EACH_SET(set, constraints)
    for (int step = 0; step < grid->step_count; step++) {
        size_t total = piece_run(grid, set->piece, set->piece->term->gradient, values, step);
        if (total == 0)
            continue;
        size_t offset = piece_offset(set->piece, piece_rows(grid, set->piece, step).first);
        for (size_t i = 0; i < total; i++)
            constraints->values[set->first + offset + i] = grid->results[i] - set->give;
        for (int jet = 0; jet < set->piece->term->jet_count; jet++)
            vector_copy(total, grid->results + (jet + 1) * total, set->partials + jet * set->count + offset);
    }
}

void constraints_relax_touching(Constraints *constraints, double give, const double *values) {
    for (int k = 1; k < constraints->set_count; k++) { // a limit's term at the start follows its own
        ConstraintSet *start = &constraints->sets[k], *later = start - 1;
        const Term *term = start->piece->term;
        double share = 0;
        if (term->kind != TERM_LIMIT || later->piece->term->kind != TERM_LIMIT ||
            later->piece->term->limit != term->limit)
            continue;
        for (size_t i = start->first; i < start->first + start->count; i++)
            share += fabs(constraints->values[i]) < 0.01 * start->scale ? constraints->weights[i] : 0;
        start->give = later->give = share > 0.1 ? give * later->scale : 0;
    }
    constraints_evaluate(constraints, values);
}

static Breach breach_of(const Constraints *constraints, const ConstraintSet *set) {
    double sum = 0, peak = 0;
    for (size_t i = set->first; i < set->first + set->count; i++)
        if (constraints->values[i] > 0 || !has_slack(set)) {
            sum += constraints->weights[i] * constraints->values[i] * constraints->values[i];
            peak = fmax(peak, fabs(constraints->values[i]));
        }
    return (Breach){set->piece->term, sqrt(sum), peak, set->scale, sqrt(sum) / set->scale};
}

void constraints_soften(Constraints *constraints) {
    for (int k = 0; k < constraints->set_count && constraints->inequality_weight > 0; k++) {
        ConstraintSet *set = &constraints->sets[k];
        double square = 0;
        for (size_t i = set->first; i < set->first + set->count; i++)
            square += constraints->weights[i] * constraints->duals[i] * constraints->duals[i];
        double most = DUAL_GROWTH * (sqrt(square) + constraints->cost_scale / set->scale);
        if (set->piece->term->kind != TERM_BOUND)
            set->softness = fmax(set->least_softness, breach_of(constraints, set).rms / most);
    }
}

double constraint_stiffness(const Constraints *constraints, const ConstraintSet *set, size_t index) {
    return 1 /
           (set->softness + (has_slack(set) ? constraints->slacks[index] / constraints->duals[index] : 0));
}

// dν, given dg.
static double dual_step(const Constraints *constraints, const ConstraintSet *set, size_t index,
                        double change) {
    double room = has_slack(set) ? constraints->aims[index] / constraints->duals[index] : 0;
    return constraint_stiffness(constraints, set, index) * (constraints->values[index] + room + change);
}

// work = ∇g × values, or values += ∇gᵀ × work.
static void apply_partials(Constraints *constraints, const ConstraintSet *set, bool transposed,
                           const double *values) {
    const Grid *grid = constraints->grid;
    for (int step = 0; step < grid->step_count; step++) {
        Span rows = piece_rows(grid, set->piece, step);
        Window window = grid_window(grid, values, step);
        size_t total = (size_t)rows.count * set->piece->point_count;
        for (int jet = 0; total && jet < set->piece->term->jet_count; jet++) {
            size_t offset = piece_offset(set->piece, rows.first);
            double *work = constraints->work + set->first + offset;
            if (transposed)
                vector_copy(total, work, grid->jets);
            else
                piece_read_jet(grid, set->piece, jet, &window, grid->jets);
            vector_multiply(total, set->partials + jet * set->count + offset, grid->jets);
            if (transposed)
                piece_add_jet(grid, set->piece, jet, grid->jets, &window);
            else
                vector_add(total, 1, grid->jets, work);
        }
    }
}

void constraints_add_pull(Constraints *constraints, bool stepped, double *gradient) {
    EACH_SET(set, constraints) {
        for (size_t i = set->first; i < set->first + set->count; i++)
            constraints->work[i] =
                constraints->weights[i] *
                (constraints->duals[i] + (stepped ? dual_step(constraints, set, i, 0) : 0));
        apply_partials(constraints, set, true, gradient);
    }
}

double constraints_follow(Constraints *constraints, const double *change) {
    double shrinking = 0; // the fastest, as a share of itself
    vector_zero(constraints->count, constraints->work);
    EACH_SET(set, constraints) {
        apply_partials(constraints, set, false, change);
        for (size_t i = set->first; i < set->first + set->count; i++) {
            double step = constraints->dual_steps[i] = dual_step(constraints, set, i, constraints->work[i]);
            if (!has_slack(set))
                continue;
            double slack = constraints->slacks[i], dual = constraints->duals[i];
            constraints->slack_steps[i] = (constraints->aims[i] - slack * (dual + step)) / dual;
            shrinking = fmax(shrinking, fmax(-step / dual, -constraints->slack_steps[i] / slack));
        }
    }
    return 1 / shrinking;
}

static double crossing_share(const Constraints *constraints, double length) {
    double share = 0;
    EACH_SET(set, constraints)
    for (size_t i = set->first; has_slack(set) && i < set->first + set->count; i++)
        if (constraints->slacks[i] + length * constraints->slack_steps[i] <= 0 ||
            constraints->duals[i] + length * constraints->dual_steps[i] <= 0)
            share += constraints->weights[i];
    return share;
}

double constraints_bold_length(const Constraints *constraints, double safe) {
    double length = 1;
    while (length > safe && crossing_share(constraints, length) > CROSSING_SHARE)
        length *= 0.7;
    return fmax(length, safe);
}

double constraints_gap(const Constraints *constraints, double length) {
    double sum = 0;
    for (size_t i = 0; i < constraints->count; i++)
        sum += constraints->weights[i] * (constraints->slacks[i] + length * constraints->slack_steps[i]) *
               (constraints->duals[i] + length * constraints->dual_steps[i]);
    return sum / fmax(constraints->inequality_weight, 1);
}

void constraints_aim(Constraints *constraints, double mu, double share) {
    for (size_t i = 0; i < constraints->count; i++)
        constraints->aims[i] = mu - share * constraints->slack_steps[i] * constraints->dual_steps[i];
}

double constraints_merit(const Constraints *constraints, double mu, double length) {
    double merit = 0;
    EACH_SET(set, constraints)
    for (size_t i = set->first; i < set->first + set->count; i++) {
        double slack = moved(constraints->slacks[i], length * constraints->slack_steps[i]),
               step = constraints->dual_steps[i];
        double penalty = 2 * fmax(fabs(constraints->duals[i]), fabs(constraints->duals[i] + step));
        merit += constraints->weights[i] *
                 (penalty * fabs(constraints->values[i] + slack - length * set->softness * step) -
                  (has_slack(set) ? mu * log(slack) : 0));
    }
    return merit;
}

void constraints_move(Constraints *constraints, double length) {
    EACH_SET(set, constraints)
    for (size_t i = set->first; i < set->first + set->count; i++) {
        double step = length * constraints->dual_steps[i];
        constraints->duals[i] =
            has_slack(set) ? moved(constraints->duals[i], step) : constraints->duals[i] + step;
        constraints->slacks[i] = moved(constraints->slacks[i], length * constraints->slack_steps[i]);
    }
}

void constraints_choose_active(Constraints *constraints, double margin, double length) {
    EACH_SET(set, constraints)
    for (size_t i = set->first; i < set->first + set->count; i++) {
        double *dual = &constraints->duals[i], *slack = &constraints->slacks[i],
               least = VANISHING * set->scale;
        *dual += length * constraints->dual_steps[i];
        if (!has_slack(set))
            continue;
        bool active = *slack <= least ? *dual > 0 : constraints->values[i] > -margin * set->scale;
        *dual = active ? fmax(length > 0 ? *dual : 0, sqrt(VANISHING) * set->scale / set->softness)
                       : least / set->softness;
        *slack = active ? least : fmax(-constraints->values[i], set->scale);
    }
}

Breach constraints_breach(const Constraints *constraints) {
    Breach worst = {0};
    EACH_SET(set, constraints) {
        Breach breach = breach_of(constraints, set);
        worst = breach.size > worst.size ? breach : worst;
    }
    return worst;
}
