#include "pinn/relax.h"

#include <math.h>

#include "formula/calculus.h"
#include "pinn/gauge.h"
#include "pinn/limits.h"
#include "pinn/point_costs.h"

static double place_volume(Arena *arena, const Relaxer *relaxer, const Place *place) {
    const Expr *one = expr_number(relaxer->problem->pool, 1);
    return gauge_read(gauge_create_placed(arena, relaxer->problem, place, one, true), relaxer->scales,
                      nullptr, false)
        .mean;
}

static bool is_curved(Arena *arena, ExprPool *pool, const Expr *formula) {
    ExprList fields = expr_find(arena, &formula, 1, EXPR_FIELD);
    for (int k = 0; k < fields.count; k++)
        if (expr_partial(pool, formula, fields.items[k])->uses & USES_FIELD)
            return true;
    return false;
}

static bool is_nonlinear(Arena *arena, const System *system) {
    for (const Relation *relation = system->relations; relation < system->relations + system->relation_count;
         relation++)
        for (const Part *part = relation->parts; part < relation->parts + relation->part_count; part++)
            if (is_curved(arena, system->problem->pool, part->formula))
                return true;
    return false;
}

// The fields' scales must take account of costs at points, which the system itself leaves out.
static const System *system_for_scales(Arena *arena, const Problem *problem) {
    Problem *spread = COPY(arena, Problem, problem, 1);
    spread->costs = COPY(arena, Placed, problem->costs, problem->cost_count);
    for (int k = 0; k < problem->cost_count; k++)
        if (is_point_source(arena, problem, &problem->costs[k]))
            spread->costs[k] = point_cost_spread(problem, problem->costs[k], 1);
    return system_derive(arena, spread);
}

Relaxer relaxer_create(Arena *arena, const Problem *problem, const double *unknowns) {
    Arena *scratch = arena_create(arena);
    const System *system = system_for_scales(scratch, problem);
    Relaxer relaxer = {problem,
                       scales_estimate(arena, system, unknowns),
                       0,
                       NEW(arena, double, problem->limit_count),
                       NEW(arena, bool, problem->control_count),
                       .nonlinear = is_nonlinear(scratch, system)};
    for (const Placed *cost = problem->costs;
         problem->control_count && cost < problem->costs + problem->cost_count; cost++) {
        Reading reading = gauge_read(gauge_create_placed(scratch, problem, &cost->place, cost->formula, true),
                                     relaxer.scales, unknowns, true);
        relaxer.cost += reading_reach(problem, &reading, relaxer.scales);
        relaxer.needs_sharpening |= is_point_source(scratch, problem, cost);
    }
    for (int k = 0; k < problem->limit_count; k++) {
        const Placed *limit = &problem->limits[k];
        Reading reading =
            gauge_read(gauge_create_placed(scratch, problem, &limit->place, limit->formula, false),
                       relaxer.scales, unknowns, true);
        relaxer.limit_reach[k] = reading_reach(problem, &reading, relaxer.scales);
        relaxer.has_curved_limit |= relaxer.cost > 0 && is_curved(scratch, problem->pool, limit->formula);
    }
    relaxer.nonlinear |= relaxer.has_curved_limit;
    for (const Relation *relation = system->relations; relation < system->relations + system->relation_count;
         relation++) {
        if (relation->kind != RELATION_STATIONARITY)
            continue;
        int c = relation->field - problem->state_count;
        Reading reading =
            gauge_read(gauge_create(scratch, problem, relation), relaxer.scales, unknowns, true);
        bool bounded = isfinite(problem->controls[c].min) || isfinite(problem->controls[c].max);
        relaxer.unpriced[c] = reading.response[relation->field] == 0 && bounded && problem->controls[c].of;
        relaxer.needs_sharpening |= relaxer.unpriced[c];
    }
    relaxer.needs_sharpening |= problem->limit_count && relaxer.cost > 0;
    arena_free(scratch);
    return relaxer;
}

// weight (deviation/size)² / 2, averaged over the place.
static Placed square_cost(Arena *arena, const Relaxer *relaxer, Placed deviation, double size,
                          double weight) {
    ExprPool *pool = relaxer->problem->pool;
    double factor =
        weight * relaxer->cost / (2 * size * size * place_volume(arena, relaxer, &deviation.place));
    deviation.formula = expr_scale(pool, factor, expr_pow(pool, deviation.formula, 2));
    return deviation;
}

static SoftLimit soft_limit(Arena *arena, const Relaxer *relaxer, int k, double sharpness) {
    double volume = place_volume(arena, relaxer, &relaxer->problem->limits[k].place);
    return (SoftLimit){relaxer->problem,
                       k,
                       relaxer->limit_reach[k],
                       volume > 0 ? relaxer->cost / volume : 0,
                       sharpness,
                       is_curved(arena, relaxer->problem->pool, relaxer->problem->limits[k].formula)};
}

// The unknowns come first, then the limits' multipliers, then the strengths of each cost.
static int first_strength(const Problem *problem, int cost) {
    return problem->unknown_count + problem->limit_count + cost * problem->state_count;
}

static void relax_costs(Arena *arena, const Relaxer *relaxer, Relaxation relaxation, Problem *relaxed) {
    const Problem *problem = relaxer->problem;
    ExprPool *pool = problem->pool;
    // The derivation may sample the scalars that are left open.
    relaxed->unknowns = NEW(arena, Unknown, first_strength(problem, problem->cost_count));
    for (int k = 0; k < problem->unknown_count; k++)
        relaxed->unknowns[k] = problem->unknowns[k];
    relaxed->costs = nullptr;
    relaxed->cost_count = 0;
    for (int k = 0; k < problem->cost_count; k++)
        PUSH(arena, relaxed->costs, relaxed->cost_count, problem->costs[k]);
    for (int k = 0; k < problem->limit_count; k++) {
        SoftLimit limit = soft_limit(arena, relaxer, k, relaxation.sharpness);
        if (limit.reach > 0 && limit.price > 0)
            PUSH(arena, relaxed->costs, relaxed->cost_count, limit_cost(arena, limit));
    }
    for (int c = 0; c < problem->control_count; c++) {
        const Control *control = &problem->controls[c];
        int f = problem_control_field(problem, c);
        double weight = relaxation.caution + (relaxer->unpriced[c] ? 1 / relaxation.sharpness : 0);
        const Expr *guess = control->guess ? control->guess : expr_number(pool, relaxer->scales[f].offset);
        const Expr *field = expr_field(pool, f, (Orders){0});
        Placed deviation = {.formula = expr_sub(pool, field, guess), .origin = control->origin};
        if (weight > 0)
            PUSH(arena, relaxed->costs, relaxed->cost_count,
                 square_cost(arena, relaxer, deviation, relaxer->scales[f].size, weight));
    }
    for (Placed *cost = relaxed->costs; cost < relaxed->costs + relaxed->cost_count; cost++) {
        int k = (int)(cost - relaxed->costs);
        if (is_point_source(arena, problem, cost))
            *cost = k < problem->cost_count ? point_cost_open(arena, problem, *cost, relaxation.sharpness,
                                                              first_strength(problem, k))
                                            : point_cost_spread(problem, *cost, relaxation.sharpness);
        if (problem->time >= 0 && !(cost->place.fixed >> problem->time & 1))
            cost->formula = expr_scale(pool, relaxation.pace, cost->formula);
    }
}

typedef struct {
    const Problem *problem;
    double pace;
} SlowMotion;

static const Expr *slow_down(void *context, const Expr *node) {
    const SlowMotion *motion = context;
    bool is_rate = node->kind == EXPR_FIELD && node->orders.along[motion->problem->time];
    return is_rate ? expr_scale(motion->problem->pool, 1 / motion->pace, node) : nullptr;
}

// Each equation is multiplied by the pace, as is the running cost, so that the adjoints keep their meaning.
static void slow_equations(Arena *arena, double pace, Problem *relaxed) {
    SlowMotion motion = {relaxed, pace};
    relaxed->equations = COPY(arena, Equation, relaxed->equations, relaxed->state_count);
    for (Equation *equation = relaxed->equations; equation < relaxed->equations + relaxed->state_count;
         equation++) {
        equation->left =
            expr_scale(relaxed->pool, pace, expr_rewrite(relaxed->pool, equation->left, slow_down, &motion));
        equation->right =
            expr_scale(relaxed->pool, pace, expr_rewrite(relaxed->pool, equation->right, slow_down, &motion));
    }
}

const System *relaxed_system(Arena *arena, const Relaxer *relaxer, Relaxation relaxation) {
    Problem *relaxed = COPY(arena, Problem, relaxer->problem, 1);
    if (relaxed->control_count && relaxed->cost_count)
        relax_costs(arena, relaxer, relaxation, relaxed);
    if (relaxation.pace < 1)
        slow_equations(arena, relaxation.pace, relaxed);
    const System *system = system_derive(arena, relaxed);
    for (int k = 0; k < relaxer->problem->cost_count; k++)
        if (is_point_source(arena, relaxed, &relaxer->problem->costs[k]))
            point_cost_close(arena, system, relaxer->problem->costs[k], relaxation.sharpness,
                             first_strength(relaxed, k));
    for (int k = 0; k < relaxed->limit_count; k++)
        limit_close(soft_limit(arena, relaxer, k, relaxation.sharpness), system);
    return system;
}
