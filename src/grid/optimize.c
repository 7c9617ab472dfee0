#include "grid/optimize.h"

#include <math.h>

#include "grid/reduced.h"
#include "grid/vector.h"

enum {
    MOST_ITERATIONS = 150,
    BOLD_ITERATIONS = 60,
    ACTIVE_SET_ITERATIONS = 10,
    MOST_HALVINGS = 12,
    MOST_ESCAPES = 3,
    STUCK_ITERATIONS = 4
};
constexpr double WARM_MARGIN = 0.003;
constexpr double COLD_MARGIN = 0.1;
constexpr double FACTORED_SOFTNESS = 1e-9;
constexpr double ITERATIVE_SOFTNESS = 1e-4;
constexpr double SHORT_STEP = 0.1;
constexpr double TRUSTED_MOVE = 0.01; // in swings
constexpr double LONGEST_MOVE = 2;    // in swings
constexpr double ESCAPE_MOVE = 0.3;   // in swings

typedef struct {
    Stepper *stepper;
    const Grid *grid;
    const GridScales *scales;
    const Goal *goal;
    Constraints *constraints;
    Hessian *hessian;
    Reduced *reduced;
    size_t value_count, equation_count;
    double *values, *multipliers, cost;
    double *gradient;  // of the cost, after `restoring`
    double *restoring; // the change that satisfies the equations with the controls held
    double *change, *pull, *trial;
    double *residuals, *next_multipliers, *penalties;
    double *right, *step; // arrays of controls
    double *sizes;        // [field]: what its change is measured against
    double mu, reach;     // the barrier, and how far along the change the constraints allow
    double length;        // of the last step
    int iterations;
    bool by_active_set;
    bool solved; // the last linear system
} Optimizer;

static void find_residuals(const Optimizer *optimizer, const double *values) {
    const Grid *grid = optimizer->grid;
    for (int step = 0; step < grid->step_count; step++)
        grid_residuals(grid, values, step,
                       optimizer->residuals + (size_t)grid_step_rows(grid, step).first * grid->size);
}

static void measure_fields(Optimizer *optimizer) {
    const Grid *grid = optimizer->grid;
    for (int field = 0; field < form_field_count(grid->form); field++)
        optimizer->sizes[field] =
            extent_scale(field_extent(grid, optimizer->values, field), optimizer->scales->naturals[field]);
    grid_control_volumes(grid, optimizer->sizes, optimizer->reduced->norm_weights);
}

static double relative_change(const Optimizer *optimizer, const double *sizes) {
    double largest = 0;
    for (int field = 0; field < form_field_count(optimizer->grid->form); field++) {
        double change = field_extent(optimizer->grid, optimizer->change, field).rms / sizes[field];
        largest = isnan(change) || change > largest ? change : largest;
    }
    return largest;
}

// The quadratic model of the problem at the present values.
static bool expand(Optimizer *optimizer, bool first) {
    const Grid *grid = optimizer->grid;
    optimizer->cost = grid_cost(grid, optimizer->values, optimizer->gradient);
    jacobian_update_all(optimizer->stepper->jacobian, optimizer->values);
    constraints_soften(optimizer->constraints);
    if (first && !grid->form->linear) {
        vector_copy(optimizer->value_count, optimizer->gradient, optimizer->pull);
        constraints_add_pull(optimizer->constraints, false, optimizer->pull);
        sweep_backward(optimizer->stepper, optimizer->pull, optimizer->multipliers);
    }
    hessian_update(optimizer->hessian, optimizer->values, optimizer->multipliers, optimizer->constraints);
    find_residuals(optimizer, optimizer->values);
    sweep_forward(optimizer->stepper, optimizer->restoring, optimizer->residuals);
    hessian_apply(optimizer->hessian, optimizer->restoring, optimizer->gradient);
    measure_fields(optimizer);
    return isfinite(optimizer->cost) && !optimizer->stepper->failed && reduced_prepare(optimizer->reduced);
}

// Newton's change of the values, slacks and duals, for the constraints' present aims.
static void find_change(Optimizer *optimizer) {
    const Grid *grid = optimizer->grid;
    vector_copy(optimizer->value_count, optimizer->gradient, optimizer->pull);
    constraints_add_pull(optimizer->constraints, true, optimizer->pull);
    vector_copy(optimizer->value_count, optimizer->pull, optimizer->trial);
    sweep_backward(optimizer->stepper, optimizer->trial, nullptr);
    grid_sum_controls(grid, optimizer->trial, optimizer->right);
    vector_scale(optimizer->reduced->count, -1, optimizer->right);
    double share = !grid->form->quadratic ? 1e-3 : grid->form->constrained ? 1e-4 : 0;
    optimizer->solved = reduced_solve(optimizer->reduced, optimizer->right, optimizer->goal->accuracy / 2,
                                      share, optimizer->step);
    grid_set_controls(grid, optimizer->step, optimizer->change);
    sweep_forward(optimizer->stepper, optimizer->change, nullptr);
    hessian_apply(optimizer->hessian, optimizer->change, optimizer->pull);
    vector_add(optimizer->value_count, 1, optimizer->restoring, optimizer->change);
    optimizer->reach = constraints_follow(optimizer->constraints, optimizer->change);
}

// Mehrotra: the further the change with no barrier gets, the more the barrier is lowered. But short steps
// towards a broken constraint mean that its duals are too small, and a higher barrier raises them.
static void centre(Optimizer *optimizer, Breach breach) {
    Constraints *constraints = optimizer->constraints;
    double reach = fmin(optimizer->reach, 1), gap = constraints_gap(constraints, 0);
    double least = optimizer->grid->form->quadratic ? 1e-3 : 0.02;
    double factor = fmin(fmax(pow(constraints_gap(constraints, reach) / gap, 3), least), 0.3);
    optimizer->mu = gap * (optimizer->length < SHORT_STEP && breach.size > 1e-3 ? 10 : factor);
    constraints_aim(constraints, optimizer->mu, reach);
    find_change(optimizer);
}

// The cost, with the barrier and an exact penalty on each equation, so far along the change.
static double merit_at(Optimizer *optimizer, double length) {
    vector_copy(optimizer->value_count, optimizer->values, optimizer->trial);
    vector_add(optimizer->value_count, length, optimizer->change, optimizer->trial);
    if (length > 0) {
        find_residuals(optimizer, optimizer->trial);
        constraints_evaluate(optimizer->constraints, optimizer->trial);
    }
    double merit = grid_cost(optimizer->grid, optimizer->trial, nullptr) +
                   constraints_merit(optimizer->constraints, optimizer->mu, length);
    for (size_t i = 0; i < optimizer->equation_count; i++)
        merit += optimizer->penalties[i] * fabs(optimizer->residuals[i]);
    return merit;
}

static double search_line(Optimizer *optimizer, double length) {
    double move = relative_change(optimizer, optimizer->scales->swings);
    for (size_t i = 0; i < optimizer->equation_count; i++) { // Powell's rule
        double least = 1.2 * fabs(optimizer->next_multipliers[i]);
        optimizer->penalties[i] = fmax(least, (optimizer->penalties[i] + least) / 2);
    }
    double before = merit_at(optimizer, 0);
    if (optimizer->reduced->shift > 0)
        length = fmin(length, LONGEST_MOVE / move);
    for (int halving = 0; halving < MOST_HALVINGS; halving++) {
        double merit = merit_at(optimizer, length);
        if (merit <= before || (isfinite(merit) && length * move <= TRUSTED_MOVE))
            break;
        length /= 2;
    }
    return length;
}

static void take_step(Optimizer *optimizer) {
    double length = optimizer->by_active_set ? 1 : fmin(1, 0.995 * optimizer->reach);
    if (optimizer->iterations <= BOLD_ITERATIONS)
        length = constraints_bold_length(optimizer->constraints, length);
    sweep_backward(optimizer->stepper, optimizer->pull, optimizer->next_multipliers);
    if (!optimizer->grid->form->quadratic || optimizer->reduced->shift > 0)
        length = search_line(optimizer, length);
    vector_add(optimizer->value_count, length, optimizer->change, optimizer->values);
    vector_scale(optimizer->equation_count, 1 - length, optimizer->multipliers);
    vector_add(optimizer->equation_count, length, optimizer->next_multipliers, optimizer->multipliers);
    constraints_evaluate(optimizer->constraints, optimizer->values);
    if (optimizer->by_active_set)
        constraints_choose_active(optimizer->constraints, 0, length);
    else
        constraints_move(optimizer->constraints, length);
    optimizer->length = length;
}

// Bounded controls start inside their bounds, where their formulas are sure to be defined.
static void move_inside(const Optimizer *optimizer, double margin) {
    const Grid *grid = optimizer->grid;
    const Problem *problem = grid->form->problem;
    for (int field = problem->state_count; field < form_field_count(grid->form); field++) {
        const Control *control = &problem->controls[field - problem->state_count];
        Span columns = grid->layouts[field].columns;
        double room = fmin(margin * optimizer->scales->swings[field], (control->max - control->min) / 2);
        for (double *row = optimizer->values; row < optimizer->values + optimizer->value_count;
             row += grid->width)
            for (int i = columns.first; i < columns.first + columns.count; i++)
                row[i] = fmin(fmax(row[i], control->min + room), control->max - room);
    }
}

static void start(Optimizer *optimizer, Arena *arena, double margin, bool by_active_set) {
    move_inside(optimizer, by_active_set ? 0 : margin);
    optimizer->constraints =
        constraints_create(arena, optimizer->grid, optimizer->scales, optimizer->values, margin,
                           optimizer->reduced->riccati ? FACTORED_SOFTNESS : ITERATIVE_SOFTNESS);
    constraints_relax_touching(optimizer->constraints, optimizer->goal->give, optimizer->values);
    optimizer->by_active_set = by_active_set;
    optimizer->length = 1;
    if (by_active_set)
        constraints_choose_active(optimizer->constraints, margin, 0);
}

// Near the optimum, bounds on controls that have a price are found in fewer steps by guessing which hold.
static bool suits_active_set(const Form *form) {
    bool bounded = false;
    for (const Term *term = form->terms; term < form->terms + form->term_count; term++) {
        if (term_is_constraint(term) && (term->kind != TERM_BOUND || !form_prices(form, term->jets[0])))
            return false;
        bounded |= term->kind == TERM_BOUND;
    }
    return bounded;
}

// Moves off a saddle along `step`.
static void escape(Optimizer *optimizer, Arena *arena) {
    grid_set_controls(optimizer->grid, optimizer->step, optimizer->change);
    sweep_forward(optimizer->stepper, optimizer->change, nullptr);
    vector_add(optimizer->value_count, ESCAPE_MOVE / relative_change(optimizer, optimizer->scales->swings),
               optimizer->change, optimizer->values);
    start(optimizer, arena, WARM_MARGIN, false);
}

// The change with no barrier is the distance to the optimum, if the constraints let most of it be taken.
static bool has_settled(const Optimizer *optimizer, double change) {
    double accuracy = optimizer->goal->accuracy, gap = constraints_gap(optimizer->constraints, 0);
    bool closed = gap <= 1e-13 * optimizer->scales->cost ||
                  (optimizer->reach > 0.5 && gap <= accuracy * fabs(optimizer->cost));
    if (optimizer->by_active_set) // the first guess has yet to be tested
        closed = optimizer->iterations > 1;
    // Newton's method squares a small error; with a quadratic cost it leaves none.
    if (!optimizer->grid->form->constrained && optimizer->reduced->shift == 0)
        accuracy = optimizer->grid->form->quadratic && optimizer->goal->warm
                       ? 10
                       : fmin(10 * accuracy, 0.1 * sqrt(accuracy));
    return optimizer->solved && closed && change <= accuracy;
}

// The breach no longer falls, though the duals outweigh any cost, or nothing else is left to do.
static bool is_stuck(const Optimizer *optimizer, Breach before, Breach after, bool settled) {
    const Constraints *constraints = optimizer->constraints;
    double pressure = 0;
    for (size_t i = 0; i < constraints->count; i++)
        pressure += constraints->weights[i] * constraints->duals[i] * constraints->values[i];
    bool hopeless = pressure > 1e3 * (optimizer->scales->cost + fabs(optimizer->cost));
    return (hopeless || (settled && after.size <= optimizer->goal->run->tol)) &&
           fabs(after.size - before.size) < 0.01 * after.size;
}

static Outcome iterate(Optimizer *optimizer, Arena *arena, Optimum *optimum) {
    const Goal *goal = optimizer->goal;
    for (int escapes = 0, stuck = 0, unsolved = 0; optimizer->iterations < MOST_ITERATIONS;) {
        if (goal_must_stop(goal))
            return OUTCOME_STOPPED;
        if (optimizer->by_active_set && optimizer->iterations == ACTIVE_SET_ITERATIONS)
            start(optimizer, arena, WARM_MARGIN, false);
        if (!expand(optimizer, optimizer->iterations++ == 0))
            return OUTCOME_FAILED;
        constraints_aim(optimizer->constraints, optimizer->mu = 0, 0);
        find_change(optimizer);
        double change = relative_change(optimizer, optimizer->sizes);
        if (!isfinite(change) || run_must_stop(goal->run))
            return isfinite(change) ? OUTCOME_STOPPED : OUTCOME_FAILED;
        bool settled = has_settled(optimizer, change);
        if (settled && reduced_finds_saddle(optimizer->reduced, optimizer->step)) {
            optimum->left_saddle = true;
            if (escapes++ == MOST_ESCAPES)
                return OUTCOME_UNSETTLED;
            escape(optimizer, arena);
            continue;
        }
        Breach before = optimum->breach;
        if (!settled && !optimizer->by_active_set && optimizer->constraints->inequality_weight > 0)
            centre(optimizer, before);
        take_step(optimizer);
        optimum->breach = constraints_breach(optimizer->constraints);
        stuck = is_stuck(optimizer, before, optimum->breach, settled)
                    ? stuck + (settled || optimizer->length > SHORT_STEP)
                    : 0;
        unsolved = optimizer->solved ? 0 : unsolved + 1;
        goal_report(goal, optimizer->cost, optimizer->length * change);
        if (settled && optimum->breach.size <= goal->accuracy)
            return OUTCOME_SOLVED;
        if (stuck == STUCK_ITERATIONS || unsolved == STUCK_ITERATIONS)
            return optimizer->solved ? OUTCOME_BLOCKED : OUTCOME_UNSETTLED;
    }
    return OUTCOME_UNSETTLED;
}

Optimum optimize(Stepper *stepper, const GridScales *scales, const Goal *goal, double *values,
                 double *multipliers) {
    const Grid *grid = stepper->grid;
    Arena *arena = arena_create(grid->arena);
    Optimizer optimizer = {stepper,
                           grid,
                           scales,
                           goal,
                           .hessian = hessian_create(arena, grid),
                           .value_count = grid_value_count(grid),
                           .equation_count = grid_equation_count(grid),
                           .values = values,
                           .multipliers = multipliers};
    optimizer.reduced = reduced_create(arena, stepper, optimizer.hessian, scales, goal->run);
    double **like_values[] = {&optimizer.gradient, &optimizer.restoring, &optimizer.change, &optimizer.pull,
                              &optimizer.trial};
    for (int i = 0; i < LENGTH(like_values); i++)
        *like_values[i] = NEW(arena, double, optimizer.value_count);
    optimizer.residuals = NEW(arena, double, optimizer.equation_count);
    optimizer.next_multipliers = NEW(arena, double, optimizer.equation_count);
    optimizer.penalties = NEW(arena, double, optimizer.equation_count);
    optimizer.right = NEW(arena, double, grid_control_count(grid));
    optimizer.step = NEW(arena, double, grid_control_count(grid));
    optimizer.sizes = NEW(arena, double, form_field_count(grid->form));

    stepper->failed = false;
    start(&optimizer, arena, goal->warm ? WARM_MARGIN : COLD_MARGIN,
          goal->warm && !optimizer.reduced->riccati && suits_active_set(grid->form));
    Optimum optimum = {0};
    optimum.outcome = iterate(&optimizer, arena, &optimum);
    arena_free(arena);
    return optimum;
}
