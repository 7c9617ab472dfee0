#include "grid/form.h"

#include <math.h>

#include "base/text.h"
#include "formula/calculus.h"
#include "grid/balance.h"

typedef struct {
    Arena *arena;
    const Problem *problem;
    ExprPool *pool;
    Form *form;
    Balance *balances; // [state]
} Builder;

double *form_middle(Arena *arena, const Form *form) {
    double *middle = NEW(arena, double, form->problem->input_count);
    for (int i = 0; i < form->problem->input_count; i++)
        middle[i] = (form->problem->inputs[i].low + form->problem->inputs[i].high) / 2;
    return middle;
}

double *form_guesses(Arena *arena, const Form *form) {
    double *guesses = NEW(arena, double, form->problem->unknown_count);
    for (int i = 0; i < form->problem->unknown_count; i++)
        guesses[i] = form->problem->unknowns[i].guess;
    return guesses;
}

bool form_has_pole(const Form *form, int axis) {
    const Problem *problem = form->problem;
    return problem->radius >= 0 && form->coordinates[axis] == problem->radius &&
           problem->inputs[problem->radius].low == 0;
}

bool form_uses_input(const Form *form, const Expr *formula, int input) {
    ExprPool *pool = form->problem->pool;
    return input >= 0 && expr_contains(pool, formula, expr_input(pool, input));
}

static bool kinks_with_fields(Arena *arena, const Expr *formula) {
    ExprList nodes = expr_nodes(arena, &formula, 1);
    for (int i = 0; i < nodes.count; i++) {
        ExprKind kind = nodes.items[i]->kind;
        bool kinks = (kind >= EXPR_MIN && kind <= EXPR_LESS_EQUAL) || kind == EXPR_ABS || kind == EXPR_SIGN ||
                     kind == EXPR_TABLE;
        if (kinks && nodes.items[i]->uses & USES_FIELD)
            return true;
    }
    return false;
}

static void classify(Builder *builder, const Term *term, const Expr **firsts, const Expr **seconds) {
    Form *form = builder->form;
    bool quadratic = !kinks_with_fields(builder->arena, term->formula), timeless = true;
    for (int pair = 0; pair < term->pair_count; pair++)
        quadratic &= !(seconds[pair]->uses & USES_FIELD);
    for (int jet = 0; jet < term->jet_count; jet++)
        timeless &= !form_uses_input(form, firsts[jet], builder->problem->time);
    bool linear = quadratic && term->pair_count == 0;
    if (term->kind == TERM_EQUATION) {
        form->linear &= linear;
        form->frozen &= linear && timeless;
    }
    form->quadratic &= term->kind == TERM_COST ? quadratic : linear;
    form->constrained |= term_is_constraint(term);
}

static void add_term(Builder *builder, Term term) {
    Arena *arena = builder->arena;
    term.formula = expr_expand_diffs(builder->pool, term.formula, builder->problem->coordinates_of);
    if (expr_is_zero(term.formula))
        return;
    ExprList jets = expr_find(arena, &term.formula, 1, EXPR_FIELD);
    term.jet_count = jets.count;
    term.jets = jets.items;
    term.pairs = NEW(arena, JetPair, jets.count * jets.count);
    const Expr **gradient = NEW(arena, const Expr *, jets.count + 1), **firsts = gradient + 1;
    const Expr **seconds = NEW(arena, const Expr *, jets.count *jets.count);
    gradient[0] = term.formula;
    for (int a = 0; a < jets.count; a++) {
        firsts[a] = expr_partial(builder->pool, term.formula, jets.items[a]);
        for (int b = a; b < jets.count; b++) {
            seconds[term.pair_count] = expr_partial(builder->pool, firsts[a], jets.items[b]);
            if (!expr_is_zero(seconds[term.pair_count]))
                term.pairs[term.pair_count++] = (JetPair){a, b};
        }
    }
    classify(builder, &term, firsts, seconds);
    if (term_is_constraint(&term)) { // its barrier bends every pair of jets
        term.pair_count = 0;
        for (int a = 0; a < jets.count; a++)
            for (int b = a; b < jets.count; b++) {
                seconds[term.pair_count] = expr_partial(builder->pool, firsts[a], jets.items[b]);
                term.pairs[term.pair_count++] = (JetPair){a, b};
            }
    }
    term.value = program_compile(arena, gradient, 1, ~0U);
    term.gradient = program_compile(arena, gradient, jets.count + 1, ~0U);
    term.curvature = term.pair_count ? program_compile(arena, seconds, term.pair_count, ~0U) : nullptr;
    PUSH(arena, builder->form->terms, builder->form->term_count, term);
}

static void add_tested(Builder *builder, Place place, const Expr *formula, int state, int test_axis,
                       int slope) {
    add_term(builder, (Term){TERM_EQUATION, place, formula, builder->problem->equations[state].origin,
                             .state = state, .test_axis = test_axis, .slope = slope});
}

static const Expr *derivative_of(const Builder *builder, int state, int coordinate) {
    return expr_field_along(builder->pool, state, coordinate, 1);
}

// A condition on the value s of a state that has no slope, as in advection, enters weakly: each equation
// gains -n A (s - what s should be), where A multiplies s_x in it. For one equation that is the upwind flux.
static void add_inflow(Builder *builder, const Condition *condition, const Expr *mismatch) {
    const Problem *problem = builder->problem;
    ExprPool *pool = builder->pool;
    const Expr *value = expr_field(pool, condition->state, (Orders){0}), *zero = expr_number(pool, 0);
    const Expr *excess = expr_div(pool, mismatch, expr_partial(pool, mismatch, value));
    for (int state = 0; state < problem->state_count; state++) {
        const Balance *balance = &builder->balances[state];
        const Expr *speed =
            expr_add(pool,
                     expr_partial(pool, balance->source,
                                  derivative_of(builder, condition->state, condition->coordinate)),
                     expr_partial(pool, balance->fluxes[condition->coordinate], value));
        if (expr_is_zero(speed))
            continue;
        speed = expr_scale(pool, condition->side ? -1 : 1, speed);
        if (state == condition->state && problem->time >= 0) { // where the flow leaves, it takes no condition
            const Expr *mass =
                expr_partial(pool, balance->source, derivative_of(builder, state, problem->time));
            speed =
                expr_if(pool, expr_binary(pool, EXPR_LESS, zero, expr_mul(pool, speed, mass)), speed, zero);
        }
        add_tested(builder, condition_place(problem, condition), expr_mul(pool, speed, excess), state, -1,
                   -1);
    }
}

// Gives the state's slope to an equation whose flux holds it and that has none yet.
static bool claim_equation(const Builder *builder, int state, int coordinate, int *owners) {
    for (int equation = 0; equation < builder->problem->state_count; equation++) {
        const Expr *flux = builder->balances[equation].fluxes[coordinate];
        if (owners[equation] == state ||
            (owners[equation] < 0 &&
             expr_contains(builder->pool, flux, derivative_of(builder, state, coordinate)))) {
            owners[equation] = state;
            return true;
        }
    }
    return false;
}

static void add_face(Builder *builder, int axis, int side) {
    const Problem *problem = builder->problem;
    ExprPool *pool = builder->pool;
    Form *form = builder->form;
    int coordinate = form->coordinates[axis], *owners = NEW(builder->arena, int, problem->state_count);
    Place face = {.fixed = 1U << coordinate};
    face.at[coordinate] = side ? problem->inputs[coordinate].high : problem->inputs[coordinate].low;
    for (int state = 0; state < problem->state_count; state++) {
        const Expr *flux = builder->balances[state].fluxes[coordinate];
        add_tested(builder, face, expr_scale(pool, side ? 1 : -1, flux), state, -1, -1);
        bool own = problem_condition(problem, state, coordinate, side) &&
                   expr_contains(pool, flux, derivative_of(builder, state, coordinate));
        owners[state] = own ? state : -1;
    }
    for (int state = 0; state < problem->state_count; state++) {
        const Condition *condition = problem_condition(problem, state, coordinate, side);
        if (!condition)
            continue;
        const Expr *mismatch = expr_expand_diffs(pool, expr_sub(pool, condition->right, condition->left),
                                                 problem->coordinates_of);
        bool fixes_value = !expr_contains(pool, mismatch, derivative_of(builder, state, coordinate));
        if (!claim_equation(builder, state, coordinate, owners) && fixes_value) {
            add_inflow(builder, condition, mismatch);
            continue;
        }
        add_tested(builder, face, mismatch, state, -1, form->slope_count);
        PUSH(builder->arena, form->slopes, form->slope_count, (Slope){state, axis, side, fixes_value});
    }
}

static void add_equations(Builder *builder) {
    const Problem *problem = builder->problem;
    Form *form = builder->form;
    for (int state = 0; state < problem->state_count; state++) {
        Balance *balance = &builder->balances[state];
        *balance = balance_of(builder->arena, problem, &problem->equations[state]);
        if (balance->fault) {
            form->fault = text_format(builder->arena, "the equation on line %d %s",
                                      problem->equations[state].origin.line, balance->fault);
            return;
        }
        form->divisors[state] = balance->divisor;
        add_tested(builder, (Place){0}, balance->source, state, -1, -1);
        for (int axis = 1; axis <= form->dimension; axis++)
            add_tested(builder, (Place){0}, expr_neg(builder->pool, balance->fluxes[form->coordinates[axis]]),
                       state, axis, -1);
    }
    for (int axis = 1; axis <= form->dimension; axis++)
        for (int side = form_has_pole(form, axis); side < 2; side++)
            if (!problem->inputs[form->coordinates[axis]].periodic)
                add_face(builder, axis, side);
}

static void add_start_and_end(Builder *builder) {
    const Problem *problem = builder->problem;
    for (int i = 0; i < problem->condition_count; i++) {
        const Condition *condition = &problem->conditions[i];
        if (condition->coordinate != problem->time)
            continue;
        add_term(builder,
                 (Term){condition->side ? TERM_TARGET : TERM_EQUATION, condition_place(problem, condition),
                        expr_sub(builder->pool, condition->right, condition->left), condition->origin,
                        .state = condition->state, .test_axis = -1, .slope = -1});
    }
}

static void add_bounds(Builder *builder, int index) {
    const Problem *problem = builder->problem;
    ExprPool *pool = builder->pool;
    const Control *control = &problem->controls[index];
    const Expr *field = expr_field(pool, problem_control_field(problem, index), (Orders){0});
    Term term = {.kind = TERM_BOUND, .origin = control->origin};
    for (int c = 0; c < problem->coordinate_count; c++)
        if (!(control->of >> c & 1)) { // once is enough: at the start, and on any face
            term.place.fixed |= 1U << c;
            term.place.at[c] = c == problem->time ? problem->inputs[c].low : problem->inputs[c].high;
        }
    if (isfinite(control->min)) {
        term.formula = expr_sub(pool, expr_number(pool, control->min), field);
        add_term(builder, term);
    }
    if (isfinite(control->max)) {
        term.formula = expr_sub(pool, field, expr_number(pool, control->max));
        add_term(builder, term);
    }
}

// The grid has no rates at the very start, nor values there of controls that vary in time.
static bool fits_the_start(const Form *form, const Term *term) {
    for (int i = 0; i < term->jet_count; i++) {
        const Expr *jet = term->jets[i];
        if (form_order(form, jet, TIME_AXIS) ||
            (jet->index >= form->problem->state_count &&
             form_axis_in(form, TIME_AXIS, form->problem->coordinates_of[jet->index])))
            return false;
    }
    return true;
}

static bool is_at_start(const Form *form, const Place *place) {
    int time = form->problem->time;
    return form_axis_in(form, TIME_AXIS, place->fixed) && place->at[time] == form->problem->inputs[time].low;
}

// No stage lies at the start, so a limit on values gets a second term there. Slopes of the data may be
// infinite.
static void add_limit(Builder *builder, int index) {
    const Problem *problem = builder->problem;
    const Placed *limit = &problem->limits[index];
    Term term = {TERM_LIMIT, limit->place, limit->formula, limit->origin, .limit = index};
    add_term(builder, term);
    ExprList fields = expr_find(builder->arena, &limit->formula, 1, EXPR_FIELD);
    bool from_start = problem->time >= 0 && !form_axis_in(builder->form, TIME_AXIS, limit->place.fixed) &&
                      !(limit->formula->uses & USES_DIFF);
    for (int i = 0; i < fields.count; i++)
        from_start &= fields.items[i]->index < problem->state_count && !orders_total(fields.items[i]->orders);
    if (from_start) {
        term.place.fixed |= 1U << problem->time;
        term.place.at[problem->time] = problem->inputs[problem->time].low;
        add_term(builder, term);
    }
}

const Form *form_create(Arena *arena, const Problem *problem) {
    Form *form = NEW(arena, Form, 1);
    *form = (Form){problem, .coordinates = {problem->time, -1, -1, -1}, .linear = true, .frozen = true,
                   .quadratic = true};
    int dimension = problem->coordinate_count - (problem->time >= 0);
    if (dimension >= AXES) {
        form->fault =
            text_format(arena, "it has %d space dimensions, and a grid has at most %d", dimension, AXES - 1);
        return form;
    }
    for (int c = 0; c < problem->coordinate_count; c++)
        if (c != problem->time)
            form->coordinates[++form->dimension] = c;
    form->divisors = NEW(arena, const Expr *, problem->state_count);

    Builder builder = {arena, problem, problem->pool, form, NEW(arena, Balance, problem->state_count)};
    add_equations(&builder);
    add_start_and_end(&builder);
    for (const Placed *cost = problem->costs; cost != problem->costs + problem->cost_count; cost++)
        add_term(&builder, (Term){TERM_COST, cost->place, cost->formula, .origin = cost->origin});
    for (int i = 0; i < problem->limit_count; i++)
        add_limit(&builder, i);
    for (int i = 0; i < problem->control_count; i++)
        add_bounds(&builder, i);
    for (int i = 0; i < form->term_count && !form->fault; i++)
        if (is_at_start(form, &form->terms[i].place) && !fits_the_start(form, &form->terms[i]))
            form->fault = text_format(
                arena, "line %d reads a rate, or a control that varies in time, at the very start",
                form->terms[i].origin.line);
    return form;
}

bool form_prices(const Form *form, const Expr *control) {
    for (const Term *term = form->terms; term < form->terms + form->term_count; term++)
        for (const JetPair *pair = term->pairs;
             term->kind == TERM_COST && pair < term->pairs + term->pair_count; pair++)
            if (pair->a == pair->b && term->jets[pair->a] == control)
                return true;
    return false;
}
