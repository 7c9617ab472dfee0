// Across an inner line, or from one periodic end to the other, states and their fluxes are continuous. Each
// flux enters the Lagrangian with a multiplier; what is left of the variation must be continuous too, but for
// a cost there.
#include <math.h>

#include "base/text.h"
#include "formula/calculus.h"
#include "pinn/system_variation.h"
#include "problem/samples.h"

typedef struct {
    int equation, state;    // whose slope it holds
    const Expr *formula;    // up to a factor
    const Expr *multiplier; // in terms of the adjoints; null if there is none
} Flux;

typedef struct {
    Derivation *derivation;
    int coordinate;
    int flux_count;
    Flux *fluxes;
    Variation rest; // the boundary term from below, with the fluxes' multipliers eliminated
} Crossing;

// Where two pieces meet: `below` ends one and `above` starts the other.
typedef struct {
    Place below, above;
    bool periodic;
    int first_relation;
    Variation costs;
    const Origin *cost_origin; // or null
} Seam;

// What `node` is the derivative of along the coordinate, if it is a flux; else null.
static const Expr *flux_under(const Crossing *crossing, const Expr *node) {
    if (node->kind == EXPR_DIFF && node->index == crossing->coordinate)
        return node->args[0];
    if (node->kind != EXPR_FIELD || node->orders.along[crossing->coordinate] < 2)
        return nullptr;
    Orders lower = node->orders;
    lower.along[crossing->coordinate]--;
    return expr_field(crossing->derivation->pool, node->index, lower);
}

// The sum of all that an equation differentiates along the coordinate, divided by the first one's factor.
static const Expr *equation_flux(const Crossing *crossing, const Equation *equation,
                                 const Expr **first_factor) {
    const Derivation *derivation = crossing->derivation;
    ExprPool *pool = derivation->pool;
    const Expr *residual = difference(derivation, equation->right, equation->left);
    const Expr *flux = expr_number(pool, 0), *first = nullptr;
    ExprList nodes = expr_nodes(derivation->arena, &residual, 1);
    for (int slopes = 1; slopes >= 0; slopes--) {
        for (int i = 0; i < nodes.count; i++) {
            const Expr *under = flux_under(crossing, nodes.items[i]);
            const Expr *factor = under ? expr_partial(pool, residual, nodes.items[i]) : nullptr;
            if (!under || expr_is_zero(factor))
                continue;
            under = expanded(derivation, under);
            if ((find_field(derivation, under, 0, derivation->problem->state_count, crossing->coordinate,
                            1) != nullptr) != slopes)
                continue;
            first = first ? first : factor;
            flux = expr_add(pool, flux,
                            factor == first
                                ? under
                                : expr_mul(pool, expanded(derivation, expr_div(pool, factor, first)), under));
        }
    }
    if (first_factor)
        *first_factor = first ? expanded(derivation, first) : flux;
    return flux;
}

const Expr *equation_outflow(Derivation *derivation, int equation, int coordinate) {
    const Expr *factor, *flux = equation_flux(&(Crossing){derivation, .coordinate = coordinate},
                                              &derivation->problem->equations[equation], &factor);
    return expr_mul(derivation->pool, factor, flux);
}

static void find_fluxes(Crossing *crossing) {
    Derivation *derivation = crossing->derivation;
    const Problem *problem = derivation->problem;
    for (int s = 0; s < problem->state_count; s++) {
        Flux flux = {s, -1, equation_flux(crossing, &problem->equations[s], nullptr), nullptr};
        const Expr *slope = find_field(derivation, flux.formula, s, s + 1, crossing->coordinate, 1);
        if (!slope)
            slope = find_field(derivation, flux.formula, 0, problem->state_count, crossing->coordinate, 1);
        flux.state = slope ? slope->index : -1;
        if (slope && derivation->has_adjoints) {
            Variation trial = variation_scaled(derivation, &crossing->rest, 1, crossing->rest.place);
            vary(derivation, &trial, flux.formula, multiplier_of(derivation, s), nullptr);
            for (int k = 0; !flux.multiplier && k < problem->state_count; k++)
                flux.multiplier =
                    eliminate(derivation, &trial, s, (flux.state + k) % problem->state_count, 1);
            if (flux.multiplier)
                crossing->rest = trial;
        }
        PUSH(derivation->arena, crossing->fluxes, crossing->flux_count, flux);
    }
}

// Whether, for the same fields, `e` changes across the seam by more than it does just beside it.
static bool jumps(const Crossing *crossing, const Seam *seam, const Expr *e) {
    const Problem *problem = crossing->derivation->problem;
    int c = crossing->coordinate;
    double step = 1e-9 * (problem->inputs[c].high - problem->inputs[c].low);
    for (int i = 0; e->uses & USES_INPUT && i < SAMPLE_COUNT; i++) {
        Sample sample;
        sample_place(&sample, problem, nullptr, i);
        double values[4];
        for (int k = 0; k < 4; k++) {
            sample.inputs[c] = (k < 2 ? seam->below : seam->above).at[c] + (k - 1.5) * step;
            values[k] = sample_value(&sample, e);
        }
        double beside = fabs(values[1] - values[0]) + fabs(values[3] - values[2]);
        if (fabs(values[2] - values[1]) > 10 * beside + 1e-12 * fabs(values[1]))
            return true;
    }
    return false;
}

static const char *seam_name(const Crossing *crossing, const Seam *seam) {
    const Derivation *derivation = crossing->derivation;
    if (seam->periodic)
        return text_format(derivation->arena, "the ends of %s",
                           derivation->problem->inputs[crossing->coordinate].name);
    return place_print(derivation->arena, derivation->problem, &seam->below);
}

// e(below) - e(above) + source = 0
static void add_join(const Crossing *crossing, const Seam *seam, int field, const char *what, const Expr *e,
                     const Expr *source, Origin origin) {
    Derivation *derivation = crossing->derivation;
    const Problem *problem = derivation->problem;
    int side = seam->periodic ? 0 : 1;
    for (int r = seam->first_relation; !source && r < derivation->system->relation_count; r++)
        if (derivation->system->relations[r].parts->formula == e)
            return;
    Part parts[] = {{e, seam->below, 0, -side, nullptr},
                    {expr_neg(derivation->pool, e), seam->above, 0, side, nullptr},
                    {source, seam->costs.place, 0, 0, nullptr}};
    int count = source && !expr_is_zero(source) ? 3 : 2;
    const char *name = text_format(derivation->arena, "%s%s across %s", problem->field_names[field], what,
                                   seam_name(crossing, seam));
    add_relation(derivation,
                 (Relation){RELATION_JOIN, field, name, problem->coordinates_of[0] & ~seam->below.fixed,
                            count, COPY(derivation->arena, Part, parts, count), origin});
}

static void join_fluxes(const Crossing *crossing, const Seam *seam) {
    const Problem *problem = crossing->derivation->problem;
    for (const Flux *flux = crossing->fluxes; flux < crossing->fluxes + crossing->flux_count; flux++) {
        Origin origin = problem->equations[flux->equation].origin;
        if (flux->state >= 0)
            add_join(crossing, seam, flux->state, " flux", flux->formula, nullptr, origin);
        else if (jumps(crossing, seam, flux->formula))
            problem_fail(
                problem, origin,
                "a first-order flux that jumps across %s makes `%s` itself jump, which is not supported; "
                "smooth the step with `tanh`",
                seam_name(crossing, seam), problem->field_names[flux->equation]);
    }
}

// The fluxes' multipliers, each an adjoint times a factor, are continuous.
static void join_multipliers(const Crossing *crossing, const Seam *seam) {
    const Problem *problem = crossing->derivation->problem;
    for (const Flux *flux = crossing->fluxes; flux < crossing->fluxes + crossing->flux_count; flux++) {
        if (!flux->multiplier)
            continue;
        int adjoint = problem_adjoint_field(problem, flux->equation);
        Origin origin = problem->equations[flux->equation].origin;
        if (jumps(crossing, seam, flux->multiplier))
            problem_fail(
                problem, origin,
                "the factor of a second derivative jumps across %s, so `%s` would jump there, which is not "
                "supported; divide the equation by that factor, as in `rho*c*T_t = div(k*grad(T))`",
                seam_name(crossing, seam), problem->field_names[adjoint]);
        if (seam->periodic)
            add_join(crossing, seam, adjoint, "", bare_field(crossing->derivation, adjoint), nullptr, origin);
    }
}

static const Expr *coefficient_of(const Crossing *crossing, const Variation *variation, int field,
                                  int order) {
    for (const Varied *term = variation->terms; term < variation->terms + variation->count; term++)
        if (term->field == field && term->order == order &&
            !vanishes(crossing->derivation, term->coefficient))
            return tidied(crossing->derivation, term->coefficient);
    return expr_number(crossing->derivation->pool, 0);
}

// `e` is a sum of adjoints, each times a continuous speed.
static void join_carried_adjoints(const Crossing *crossing, const Seam *seam, const Expr *e, Origin origin) {
    const Derivation *derivation = crossing->derivation;
    int first = problem_adjoint_field(derivation->problem, 0), end = first + derivation->problem->state_count;
    const Expr *adjoint = find_field(derivation, e, first, end, crossing->coordinate, 0);
    if (!adjoint)
        return;
    const Expr *others = expr_replace(derivation->pool, e, adjoint, expr_number(derivation->pool, 0));
    bool alone = !find_field(derivation, others, first, end, crossing->coordinate, 0);
    add_join(crossing, seam, adjoint->index, "", alone ? adjoint : e, nullptr, origin);
}

static void join_adjoint(const Crossing *crossing, const Seam *seam, int state) {
    const Derivation *derivation = crossing->derivation;
    const Problem *problem = derivation->problem;
    int first = problem_adjoint_field(problem, 0), end = first + problem->state_count,
        c = crossing->coordinate;
    const Expr *e = coefficient_of(crossing, &crossing->rest, state, 0),
               *source = coefficient_of(crossing, &seam->costs, state, 0);
    const Expr *slope = find_field(derivation, e, first + state, first + state + 1, c, 1);
    slope = slope ? slope : find_field(derivation, e, first, end, c, 1);
    const char *name = problem->field_names[state];
    Origin origin = problem->equations[state].origin;
    for (const Varied *term = seam->costs.terms; term < seam->costs.terms + seam->costs.count; term++)
        if (term->field == state && (term->order || !slope) && !vanishes(derivation, term->coefficient))
            problem_fail(
                problem, *seam->cost_origin,
                "reading %s`%s` at %s, inside the domain, would make an adjoint jump there, "
                "which is not supported; spread it over a narrow band of `domain`, with a weight such as "
                "exp(-((%s - %g)/width)^2)",
                term->order ? "the slope of " : "", name,
                place_print(derivation->arena, problem, &seam->costs.place), problem->inputs[c].name,
                seam->costs.place.at[c]);
    if (slope)
        add_join(crossing, seam, slope->index, " flux", e, source, origin);
    else if (jumps(crossing, seam, e))
        problem_fail(
            problem, origin,
            "the factor of `%s_%s` jumps across %s, so an adjoint would jump there, which is not supported; "
            "divide the equation by that factor",
            name, problem->inputs[c].name, seam_name(crossing, seam));
    else if (seam->periodic)
        join_carried_adjoints(crossing, seam, e, origin);
}

static void join(const Crossing *crossing, const Seam *seam) {
    Derivation *derivation = crossing->derivation;
    join_fluxes(crossing, seam);
    if (!derivation->has_adjoints)
        return;
    join_multipliers(crossing, seam);
    for (int s = 0; s < derivation->problem->state_count; s++)
        join_adjoint(crossing, seam, s);
    collect_controls(derivation, &seam->costs);
}

static void add_costs(Derivation *derivation, Seam *seam, Place place) {
    Variation costs = seam->costs;
    costs.place = place;
    const Origin *origin = derivation->has_adjoints ? vary_costs(derivation, &costs, nullptr) : nullptr;
    if (origin) {
        seam->costs = costs;
        seam->cost_origin = origin;
    }
}

static bool is_carried_along(const Crossing *crossing, int state) {
    const Derivation *derivation = crossing->derivation;
    const Problem *problem = derivation->problem;
    for (const Equation *equation = problem->equations; equation < problem->equations + problem->state_count;
         equation++) {
        const Expr *residual =
            expanded(derivation, expr_sub(derivation->pool, equation->left, equation->right));
        for (int order = 1; order <= 2; order++)
            if (find_field(derivation, residual, state, state + 1, crossing->coordinate, order))
                return true;
    }
    return false;
}

static void join_ends(const Crossing *crossing) {
    Derivation *derivation = crossing->derivation;
    const Problem *problem = derivation->problem;
    Seam seam = {
        .below = condition_place(problem, &(Condition){.coordinate = crossing->coordinate, .side = 1}),
        .above = condition_place(problem, &(Condition){.coordinate = crossing->coordinate, .side = 0}),
        .periodic = true,
        .first_relation = derivation->system->relation_count};
    add_costs(derivation, &seam, seam.below);
    add_costs(derivation, &seam, seam.above);
    for (int s = 0; s < problem->state_count; s++)
        if (is_carried_along(crossing, s))
            add_join(crossing, &seam, s, "", bare_field(derivation, s), nullptr,
                     problem->equations[s].origin);
    join(crossing, &seam);
}

// A line with no cost, and no jump in any flux, needs no join.
static void join_line(const Crossing *crossing, double at, bool in_flux) {
    Place place = {.fixed = 1U << crossing->coordinate};
    place.at[crossing->coordinate] = at;
    Seam seam = {
        .below = place, .above = place, .first_relation = crossing->derivation->system->relation_count};
    add_costs(crossing->derivation, &seam, place);
    bool needed = in_flux || seam.cost_origin;
    for (int i = 0; !needed && i < crossing->rest.count; i++)
        needed = jumps(crossing, &seam, crossing->rest.terms[i].coefficient);
    for (int i = 0; !needed && i < crossing->flux_count; i++)
        needed = crossing->fluxes[i].multiplier && jumps(crossing, &seam, crossing->fluxes[i].multiplier);
    if (needed)
        join(crossing, &seam);
}

static bool near(const Input *input, double a, double b) {
    return fabs(a - b) <= 1e-10 * (input->high - input->low);
}

void derive_joins(Derivation *derivation, int coordinate) {
    const Problem *problem = derivation->problem;
    const Input *input = &problem->inputs[coordinate];
    Break *lines = nullptr;
    int count = 0;
    for (int i = 0; derivation->has_adjoints && i < problem->cost_count; i++) {
        const Place *place = &problem->costs[i].place;
        double at = place->at[coordinate];
        bool is_new = place->fixed == 1U << coordinate && at > input->low && at < input->high;
        for (int k = 0; is_new && k < count; k++)
            is_new = lines[k].at != at;
        if (is_new)
            PUSH(derivation->arena, lines, count, {.coordinate = coordinate, .at = at});
    }
    int cost_lines = count;
    for (const Break *line = problem->breaks; line < problem->breaks + problem->break_count; line++) {
        bool is_new = line->coordinate == coordinate;
        for (int k = 0; is_new && k < cost_lines; k++)
            is_new = !near(input, lines[k].at, line->at);
        if (is_new)
            PUSH(derivation->arena, lines, count, *line);
    }
    if (!count && !input->periodic)
        return;
    Crossing crossing = {
        .derivation = derivation, .coordinate = coordinate, .rest = derivation->edges[coordinate]};
    find_fluxes(&crossing);
    if (input->periodic)
        join_ends(&crossing);
    for (int k = 0; k < count; k++)
        join_line(&crossing, lines[k].at, lines[k].in_flux);
}
