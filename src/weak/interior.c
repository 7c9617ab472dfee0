#include "weak/interior.h"

#include <cblas.h>
#include <string.h>

#include "weak/box.h"
#include "weak/newton.h"

enum { MOST_STEPS = 100, MOST_HALVINGS = 10 };
// The barrier's first height, in parts of the cost. That of a curved limit is low, since it may be concave.
constexpr double FIRST_HEIGHT = 2;
constexpr double FIRST_CURVED_HEIGHT = 0.02;
// Its last, in parts of the cost times the tolerance squared.
constexpr double LAST_HEIGHT = 0.01;
// Among thousands of points some slack is always in the way. So a step goes this much further than the first
// allows, and those that it would pass stop short.
constexpr double OVERSHOOT = 0.3;
constexpr double MOST_OVERSHOOT = 10; // times what the first allows
// If less than this part of the step is free, the multipliers are too small, and a higher barrier raises
// them.
constexpr double JAMMED = 0.03;
constexpr double RAISE = 10;
// The equations' Jacobian serves until the fields have moved this far.
constexpr double STALE_DRIFT = 0.02;
// The longest step in a nonlinear problem.
constexpr double TRUSTED_STRIDE = 0.5;
// Work for each channel at each point, and how many steps' worth of it the first takes.
constexpr double WORK_A_READING = 2e-8;
constexpr double SETTING_UP = 8;
constexpr double WORK_A_CUBED_CELL = 1.5e-8; // for the bases

typedef struct {
    const Integrand *integrand;
    Barrier barrier;
    double *points; // to work in
} Constraint;

struct Interior {
    Arena *arena;
    const Space *space;
    int integrand_count, constraint_count, box_count, barrier_count, limit_count, weight_count, steps;
    Integrand *integrands;
    Constraint *constraints;
    Box **boxes;
    Barrier *barriers; // of both
    Newton *newton;
    bool is_nonlinear;
    double *weights, *gradient, *pushed, *step;
    double cost, gap, stride;
    double drift; // since the equations were last linearized
};

static bool evaluate(Interior *interior) {
    bool finite = true;
    interior->cost = 0;
    for (int k = 0; k < interior->integrand_count; k++) {
        const Integrand *integrand = &interior->integrands[k];
        finite &= integrand_evaluate(integrand, interior->weights);
        if (integrand->term->kind == WEAK_SUM)
            interior->cost += cblas_ddot((int)integrand->count, integrand->weights, 1, integrand->values, 1);
    }
    return finite;
}

static double cost_level(const Interior *interior) {
    return fmin(fmax(fabs(interior->cost), 1e-6), 1);
}

static void add_barrier(Interior *interior, Barrier barrier) {
    PUSH(interior->arena, interior->barriers, interior->barrier_count, barrier);
    interior->limit_count += barrier.is_limit;
}

static void add_constraint(Interior *interior, const Integrand *integrand) {
    double height = cost_level(interior) * (integrand->is_curved ? FIRST_CURVED_HEIGHT : FIRST_HEIGHT);
    Barrier barrier = barrier_create(interior->arena, integrand->count, integrand->weights, integrand->values,
                                     integrand->term->kind == WEAK_LIMIT, height);
    PUSH(interior->arena, interior->constraints, interior->constraint_count,
         (Constraint){integrand, barrier, NEW(interior->arena, double, integrand->count)});
    add_barrier(interior, barrier);
}

// The mean second derivative by a control.
static double control_price(const Interior *interior, int field) {
    double price = 0;
    for (const Integrand *integrand = interior->integrands;
         integrand < interior->integrands + interior->integrand_count; integrand++)
        for (const Bend *bend = integrand->bends; bend < integrand->bends + integrand->bend_count; bend++) {
            const Expr *leaf = integrand->leaves[bend->channels[0]];
            if (integrand->term->kind == WEAK_SUM && bend->channels[0] == bend->channels[1] &&
                leaf->index == field)
                price += cblas_ddot((int)integrand->count, integrand->weights, 1, bend->formula, 1);
        }
    return price;
}

static void add_box(Interior *interior, int field, double added_price) {
    double price = control_price(interior, field), level = cost_level(interior);
    Box *box = box_create(interior->arena, interior->space, field, price > 0 ? price : level * added_price,
                          !(price > 0), interior->weights, level * FIRST_HEIGHT);
    PUSH(interior->arena, interior->boxes, interior->box_count, box);
    int count;
    const Barrier *barriers = box_barriers(box, &count);
    for (int k = 0; k < count; k++)
        add_barrier(interior, barriers[k]);
}

Interior *interior_create(Arena *arena, ExprPool *pool, const Space *space, const WeakTerm *terms,
                          int term_count, double *weights, double added_price) {
    int count = space->starts[ROLE_COUNT];
    Interior *interior = NEW(arena, Interior, 1);
    *interior = (Interior){arena,
                           space,
                           term_count,
                           .weight_count = count,
                           .integrands = NEW(arena, Integrand, term_count),
                           .weights = weights,
                           .gradient = NEW(arena, double, count),
                           .pushed = NEW(arena, double, count),
                           .step = NEW(arena, double, count)};
    for (int k = 0; k < term_count; k++) {
        interior->integrands[k] = integrand_create(arena, pool, space, &terms[k]);
        interior->is_nonlinear |= interior->integrands[k].is_nonlinear;
    }
    interior->steps = evaluate(interior) ? 0 : MOST_STEPS;
    for (int k = 0; k < term_count; k++)
        if (terms[k].kind != WEAK_SUM)
            add_constraint(interior, &interior->integrands[k]);
    for (int f = 0; f < space->layout->field_count; f++)
        if (field_is_bounded(&space->layout->fields[f]))
            add_box(interior, f, added_price);
    interior->newton = newton_create(arena, space, interior->integrands, term_count);
    return interior;
}

static void linearize_sum(Interior *interior, const Integrand *integrand) {
    integrand_add_gradient(integrand, integrand->weights, interior->gradient);
    for (const Bend *bend = integrand->bends; bend < integrand->bends + integrand->bend_count; bend++)
        for (size_t p = 0; p < integrand->count; p++)
            bend->weighted[p] = integrand->weights[p] * bend->formula[p];
}

// With its slacks and multipliers eliminated.
static void linearize_constraint(const Constraint *constraint) {
    const Integrand *integrand = constraint->integrand;
    const Barrier *barrier = &constraint->barrier;
    for (const Bend *bend = integrand->bends; bend < integrand->bends + integrand->bend_count; bend++) {
        const double *first = integrand->slopes[bend->channels[0]],
                     *second = integrand->slopes[bend->channels[1]];
        for (size_t p = 0; p < integrand->count; p++)
            bend->weighted[p] =
                integrand->weights[p] * (barrier->stiffness[p] * first[p] * second[p] +
                                         (bend->formula ? barrier->multipliers[p] * bend->formula[p] : 0));
    }
}

static bool renews_jacobian(const Interior *interior) {
    return !interior->steps || interior->drift > STALE_DRIFT;
}

static bool factor(Interior *interior) {
    memset(interior->gradient, 0, interior->weight_count * sizeof(double));
    for (int k = 0; k < interior->integrand_count; k++)
        if (interior->integrands[k].term->kind == WEAK_SUM)
            linearize_sum(interior, &interior->integrands[k]);
    for (int k = 0; k < interior->barrier_count; k++)
        barrier_stiffen(&interior->barriers[k]);
    for (int k = 0; k < interior->constraint_count; k++)
        linearize_constraint(&interior->constraints[k]);
    bool renews = renews_jacobian(interior);
    interior->drift = renews ? 0 : interior->drift;
    double *reduced = newton_reduce(interior->newton, interior->gradient, renews);
    for (int k = 0; reduced && k < interior->box_count; k++)
        if (!box_stiffen(interior->boxes[k], reduced))
            return false;
    return reduced && newton_factor(interior->newton);
}

// Newton's step towards a barrier of that height.
static void aim(Interior *interior, double height, bool corrected) {
    const Constraint *end = interior->constraints + interior->constraint_count;
    memcpy(interior->pushed, interior->gradient, interior->weight_count * sizeof(double));
    for (int k = 0; k < interior->barrier_count; k++)
        barrier_aim(&interior->barriers[k], height, corrected);
    for (const Constraint *constraint = interior->constraints; constraint < end; constraint++) {
        for (size_t p = 0; p < constraint->barrier.count; p++)
            constraint->points[p] = constraint->barrier.weights[p] * constraint->barrier.forces[p];
        integrand_add_gradient(constraint->integrand, constraint->points, interior->pushed);
    }
    for (int k = 0; k < interior->box_count; k++)
        box_aim(interior->boxes[k], interior->pushed);
    newton_solve(interior->newton, interior->pushed, interior->step);
    for (const Constraint *constraint = interior->constraints; constraint < end; constraint++) {
        integrand_change(constraint->integrand, interior->step, constraint->points);
        barrier_follow(&constraint->barrier, constraint->points);
    }
    interior->stride = space_size(interior->space, interior->step);
    for (int k = 0; k < interior->box_count; k++)
        interior->stride = fmax(box_follow(interior->boxes[k], interior->step), interior->stride);
}

// The part of the step, at most 1, at which the first slack or multiplier is zero.
static double longest_step(const Interior *interior) {
    double fall = 1;
    for (int k = 0; k < interior->barrier_count; k++)
        fall = fmax(fall, barrier_fall(&interior->barriers[k]));
    return 1 / fall;
}

static double gap_after(const Interior *interior, double part) {
    double sum = 0;
    for (int k = 0; k < interior->barrier_count; k++)
        sum += barrier_gap(&interior->barriers[k], part);
    return interior->limit_count ? sum / interior->limit_count : 0;
}

// Goes less far while a formula gives no number.
static bool move(Interior *interior, double part) {
    cblas_daxpy(interior->weight_count, part, interior->step, 1, interior->weights, 1);
    for (int halvings = 0; !evaluate(interior); halvings++) {
        if (halvings == MOST_HALVINGS)
            return false;
        part /= 2;
        cblas_daxpy(interior->weight_count, -part, interior->step, 1, interior->weights, 1);
    }
    for (int k = 0; k < interior->barrier_count; k++)
        barrier_move(&interior->barriers[k], part);
    for (int k = 0; k < interior->box_count; k++)
        box_move(interior->boxes[k], part);
    interior->drift += part * interior->stride;
    return true;
}

static InteriorStatus advance(Interior *interior, double tol) {
    if (interior->steps >= MOST_STEPS || !factor(interior))
        return INTERIOR_FAILED;
    double gap = interior->gap = gap_after(interior, 0),
           least_gap = LAST_HEIGHT * tol * tol * cost_level(interior);
    aim(interior, 0, false);
    double reach = longest_step(interior);
    if (gap > 0 && reach < JAMMED)
        aim(interior, gap * RAISE, false);
    else if (gap > 0)
        aim(interior, fmax(gap * pow(gap_after(interior, reach) / gap, 3), 0.3 * least_gap), reach > 0.1);
    newton_complete(interior->newton, interior->pushed, interior->step);
    double longest = longest_step(interior),
           part = fmin(1, longest + fmin(OVERSHOOT, MOST_OVERSHOOT * longest));
    if (!isfinite(interior->stride) ||
        !move(interior, interior->is_nonlinear ? fmin(part, TRUSTED_STRIDE / interior->stride) : part))
        return INTERIOR_FAILED;
    return interior->steps++ && gap <= least_gap && interior->stride <= tol ? INTERIOR_SETTLED
                                                                            : INTERIOR_GOING;
}

InteriorStep interior_step(Interior *interior, double tol) {
    double readings = 0;
    for (int k = 0; k < interior->integrand_count; k++)
        readings += (double)interior->integrands[k].count * interior->integrands[k].channel_count;
    double work = newton_work(interior->newton, renews_jacobian(interior)) +
                  WORK_A_READING * readings * (interior->steps ? 1 : SETTING_UP);
    for (int d = 0; !interior->steps && d < WEAK_AXES; d++)
        work += WORK_A_CUBED_CELL * pow(interior->space->cells[d].count + 50, 3);
    InteriorStatus status = advance(interior, tol);
    double loss = interior->stride * interior->stride + interior->gap;
    return (InteriorStep){status, isfinite(loss) ? loss : 0, work};
}

void interior_write_unclipped(const Interior *interior, double *weights) {
    for (int k = 0; k < interior->box_count; k++)
        box_write_unclipped(interior->boxes[k], weights);
}
