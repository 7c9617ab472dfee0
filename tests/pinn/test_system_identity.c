// The derivative of  cost + ∫ λ (right - left),  by differences and quadrature, against what was derived.
#include <lapacke.h>

#include "base/random.h"
#include "base/text.h"
#include "formula/calculus.h"
#include "pinn/system_variation.h"
#include "problem_text.h"

// Gauss-Legendre on [-1, 1]: the positive half of 10 points.
static const double NODES[] = {0.1488743389816312, 0.4333953941292472, 0.6794095682990244, 0.8650633666889845,
                               0.9739065285171717};
static const double WEIGHTS[] = {0.2955242247147529, 0.2692667193099963, 0.2190863625159820,
                                 0.1494513491505806, 0.0666713443086881};
constexpr double STEP = 1e-5;
static const char *const GEOMETRIES[] = {"cartesian", "cylindrical", "spherical"};

enum { BASIS = 5, MOST_FIELDS = 6, MOST_CONSTRAINTS = 8 };

// Along r alone, each field is a cubic plus a multiple of |r - 1.5|.
typedef struct {
    double of[MOST_FIELDS][BASIS];
} Shapes;

typedef struct {
    const Problem *problem;
    const Shapes *shapes;
    double at[MAX_COORDINATES];
} Point;

static double leaf_value(void *context, const Expr *leaf) {
    const Point *point = context;
    if (leaf->kind == EXPR_INPUT)
        return point->at[leaf->index];
    const double *c = point->shapes->of[leaf->index], s = point->at[0] - 1.5;
    double values[] = {c[0] + s * (c[1] + s * (c[2] + s * c[3])) + c[4] * fabs(s),
                       c[1] + s * (2 * c[2] + 3 * s * c[3]) + c[4] * copysign(1, s), 2 * c[2] + 6 * s * c[3],
                       6 * c[3]};
    return values[orders_total(leaf->orders)];
}

// With shapes, each half of the range has its own rule.
static double integral(Point point, const Expr *e, uint32_t over) {
    if (!over)
        return expr_value(e, leaf_value, &point);
    int c = __builtin_ctz(over), pieces = point.shapes ? 2 : 1;
    const Input *input = &point.problem->inputs[c];
    double half = (input->high - input->low) / (2 * pieces), sum = 0;
    for (int i = 0; i < 10 * pieces; i++) {
        int piece = i / 10;
        point.at[c] = input->low + half * (2 * piece + 1 + (i % 2 ? 1 : -1) * NODES[i % 10 / 2]);
        sum += half * WEIGHTS[i % 10 / 2] * integral(point, e, over & (over - 1));
    }
    return sum;
}

static double integral_on(const Problem *problem, const Shapes *shapes, const Place *place, const Expr *e) {
    Point point = {.problem = problem, .shapes = shapes};
    memcpy(point.at, place->at, sizeof point.at);
    return integral(point, e, problem->coordinates_of[0] & ~place->fixed);
}

static const Expr *formula(const Problem *problem, const char *text) {
    Parsed parsed = formula_parse(problem->pool, &problem->scope, text);
    assert_that(parsed.left, "%s: %s", text, parsed.fault);
    return parsed.left;
}

static const char *random_operator(Arena *arena, Random *random) {
    static const char *const FACTORS[] = {"1", "r*z", "cos(t + r)", "p", "q^2", "p_z", "(1 + p*q)"};
    static const char *const TERMS[] = {"p_t",
                                        "q",
                                        "q_r",
                                        "p_rr",
                                        "q_rz",
                                        "laplace(q)",
                                        "div((1 + q^2)*grad(p))",
                                        "diff(r*p*q_z, r)",
                                        "diff(z*p^2, z)",
                                        "diff(diff(z*q, z), r)"};
    Text text = {.arena = arena};
    for (int i = 0; i < 4; i++) {
        const char *factor = FACTORS[random_below(random, LENGTH(FACTORS))],
                   *term = TERMS[random_below(random, LENGTH(TERMS))];
        text_add(&text, "+ %.3f*%s*%s", 0.5 + random_uniform(random), factor, term);
    }
    return text.data;
}

// `fields` gives the states and adjoints, and `changes` the states' variations.
static double pairing(Derivation *derivation, const Variation *variation, const Expr *const *fields,
                      const Expr *const *changes) {
    ExprPool *pool = derivation->pool;
    const Expr *sum = expr_number(pool, 0);
    for (const Varied *term = variation->terms; term < variation->terms + variation->count; term++) {
        const Expr *change = changes[term->field];
        for (int k = 0; k < term->order; k++)
            change = expr_derivative(pool, change, __builtin_ctz(variation->place.fixed), nullptr);
        sum = expr_add(
            pool, sum,
            expr_mul(pool, change,
                     expr_substitute_fields(pool, tidied(derivation, term->coefficient), fields, nullptr)));
    }
    return integral_on(derivation->problem, nullptr, &variation->place,
                       expr_mul(pool, sum, problem_volume_weight(derivation->problem)));
}

static void check_by_parts(Arena *arena, const Problem *problem, const char *text) {
    ExprPool *pool = problem->pool;
    Derivation *derivation = derivation_create(arena, problem);
    const Expr *operator = formula(problem, text),
               *adjoint = bare_field(derivation, problem_adjoint_field(problem, 0));
    const Expr *fields[] = {formula(problem, "sin(t + r*z/2)"), formula(problem, "r*cos(z - t)"), nullptr,
                            formula(problem, "exp(t*z/2)/r")};
    // The variations vanish along the edges where two faces meet, which the derivation leaves out.
    const Expr *changes[] = {formula(problem, "((r - 1)*(2 - r) + z*(1 - z))*(1 + t*r)"),
                             formula(problem, "((r - 1)*(2 - r) - z*(1 - z))*(z + t^2)")};
    const Expr *integrand = expr_mul(pool, problem_volume_weight(problem),
                                     expr_mul(pool, adjoint, expanded(derivation, operator)));
    double slope = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
        const Expr *moved[] = {expr_add(pool, fields[0], expr_scale(pool, sign * STEP, changes[0])),
                               expr_add(pool, fields[1], expr_scale(pool, sign * STEP, changes[1])), nullptr,
                               fields[3]};
        slope += sign *
                 integral_on(problem, nullptr, &(Place){0},
                             expr_substitute_fields(pool, integrand, moved, nullptr)) /
                 (2 * STEP);
    }
    Variation inside = {0};
    vary(derivation, &inside, operator, adjoint, derivation->edges);
    double derived = pairing(derivation, &inside, fields, changes);
    for (int face = 0; face < 6; face++) {
        Place place = condition_place(problem, &(Condition){.coordinate = face / 2, .side = face % 2});
        Variation edge = variation_scaled(derivation, &derivation->edges[face / 2], face % 2 ? 1 : -1, place);
        derived += pairing(derivation, &edge, fields, changes);
    }
    assert_that(fabs(derived - slope) < 1e-6 * (1 + fabs(slope)), "%s: %.10g, not %.10g", text, derived,
                slope);
}

TEST(random_operators_integrate_by_parts) {
    Random random = {7};
    for (int trial = 0; trial < 16; trial++) {
        const Problem *problem = problem_from(
            arena,
            text_format(
                arena,
                "geometry: %s\ndomain: {t: [0, 1], r: [1, 2], z: [0, 1]}\nstates: [p, q]\ncontrols: [u]\n"
                "equations: [p_t = u, q_t = p]\nconditions: {t = 0: [p = 0, q = 0]}\nminimize: {domain: u^2 "
                "+ p^2}\n",
                GEOMETRIES[trial % 2]));
        check_by_parts(arena, problem, random_operator(arena, &random));
    }
}

static Shapes moved_by(Shapes shapes, const Shapes *change, double step) {
    for (int f = 0; f < MOST_FIELDS; f++)
        for (int k = 0; k < BASIS; k++)
            shapes.of[f][k] += step * change->of[f][k];
    return shapes;
}

static double residual(const Problem *problem, const Relation *relation, Shapes shapes) {
    double sum = 0;
    for (const Part *part = relation->parts; part < relation->parts + relation->part_count; part++)
        sum += integral((Point){problem, &shapes, {part->place.at[0] + 1e-13 * part->side}}, part->formula,
                        part->integrated);
    return sum;
}

// A relation's residual, or with `base`, its derivative from there along `shapes`.
static double constraint(const Problem *problem, const Relation *relation, const Shapes *base,
                         const Shapes *shapes) {
    if (!base)
        return residual(problem, relation, *shapes);
    return (residual(problem, relation, moved_by(*base, shapes, STEP)) -
            residual(problem, relation, moved_by(*base, shapes, -STEP))) /
           (2 * STEP);
}

// Changes two fields by the least that meets their conditions and joins. Returns how many there are.
static int meet_conditions(const System *system, int first_field, const Shapes *base, Shapes *shapes) {
    double matrix[MOST_CONSTRAINTS][2 * BASIS], misses[2 * BASIS] = {0};
    int count = 0;
    for (const Relation *relation = system->relations; relation < system->relations + system->relation_count;
         relation++) {
        if (relation->kind == RELATION_EQUATION || relation->field < first_field ||
            relation->field > first_field + 1)
            continue;
        assert_true(count < MOST_CONSTRAINTS);
        misses[count] = constraint(system->problem, relation, base, shapes);
        for (int k = 0; k < 2 * BASIS; k++) {
            Shapes probe = *shapes;
            probe.of[first_field + k / BASIS][k % BASIS] += 1;
            matrix[count][k] = constraint(system->problem, relation, base, &probe) - misses[count];
        }
        count++;
    }
    assert_int_equal(
        LAPACKE_dgels(LAPACK_ROW_MAJOR, 'N', count, 2 * BASIS, 1, &matrix[0][0], 2 * BASIS, misses, 1), 0);
    for (int k = 0; k < 2 * BASIS; k++)
        shapes->of[first_field + k / BASIS][k % BASIS] -= misses[k];
    return count;
}

static double lagrangian(const Problem *problem, Shapes shapes) {
    ExprPool *pool = problem->pool;
    double sum = 0;
    for (const Placed *cost = problem->costs; cost < problem->costs + problem->cost_count; cost++)
        sum += integral_on(problem, &shapes, &cost->place,
                           expr_mul(pool, problem_cost_weight(problem, &cost->place), cost->formula));
    for (int s = 0; s < problem->state_count; s++) {
        const Expr *e =
            expr_expand_diffs(pool, expr_sub(pool, problem->equations[s].right, problem->equations[s].left),
                              problem->coordinates_of);
        e = expr_mul(pool, e, expr_field(pool, problem_adjoint_field(problem, s), (Orders){0}));
        sum += integral_on(problem, &shapes, &(Place){0}, expr_mul(pool, problem_volume_weight(problem), e));
    }
    return sum;
}

// The adjoint equations paired with the states' changes, and stationarity with the controls'.
static double derived_slope(const System *system, const Shapes *base, const Shapes *change) {
    const Problem *problem = system->problem;
    ExprPool *pool = problem->pool;
    double sum = 0;
    for (const Relation *relation = system->relations; relation < system->relations + system->relation_count;
         relation++) {
        if (relation->field < problem->state_count || relation->kind == RELATION_CONDITION ||
            relation->kind == RELATION_JOIN)
            continue;
        if (!relation->over) {
            sum += residual(problem, relation, *base) * change->of[relation->field][0];
            continue;
        }
        const double *c = change->of[relation->field % problem_adjoint_field(problem, 0)];
        const Expr *shape = formula(
            problem,
            text_format(
                pool_arena(pool),
                "%.17g + (r - 1.5)*(%.17g + (r - 1.5)*(%.17g + (r - 1.5)*%.17g)) + %.17g*abs(r - 1.5)", c[0],
                c[1], c[2], c[3], c[4]));
        sum += integral_on(
            problem, base, &(Place){0},
            expr_mul(pool, expr_mul(pool, shape, problem_volume_weight(problem)), relation->parts->formula));
    }
    return sum;
}

// The fields are p, q, a control u along r, a control a that is one number, and the two adjoints.
static Shapes random_shapes(Random *random, int field_count) {
    Shapes shapes = {0};
    for (int f = 0; f < field_count; f++)
        for (int k = 0; k < (f == 3 ? 1 : BASIS); k++)
            shapes.of[f][k] = 0.2 + 0.5 * random_uniform(random);
    return shapes;
}

static const char *random_system(Arena *arena, Random *random, int trial) {
    static const char *const FACES[] = {"[p = a, q_n = p*q]", "[p_n = a*(1 - p^4), q = p^2]",
                                        "[p + p^3 = a^2, q = 1]", "[(1 + q^2)*p_n = a - q, q_n + p_n = q]",
                                        "[p_n = 0, q_n = a - q]"};
    static const char *const COSTS[] = {"p^2*q + a^2", "(p_r - q)^2", "p_r*q_r*a"};
    const char *low = FACES[random_below(random, LENGTH(FACES))],
               *high = FACES[random_below(random, LENGTH(FACES))];
    bool periodic = trial % 4 == 3;
    return text_format(
        arena,
        "geometry: %s\ndomain: {r: [1, 2]}\nstates: [p, q]\ncontrols: {u: {of: [r]}, a: {of: []}}\n"
        "define: {k: 'if(r < 1.5, %.2f, 2)'}\n"
        "equations:\n  - div(%s*(1 + q^2)*grad(p)) + %s*p_r*q = u*p\n  - (3 + p)*laplace(q) + diff(a*p*q, r) "
        "= q + u^2\n%s"
        "minimize: {domain: u^2 + p*q + %s*q_r^2, r = 1.5: a*p^2 + q, r = 2: %s}\n",
        GEOMETRIES[periodic ? 0 : trial % 3], 3 + random_uniform(random), periodic ? "2" : "k",
        periodic ? "r" : "k",
        periodic ? "periodic: [r]\n" : text_format(arena, "conditions: {r = 1: %s, r = 2: %s}\n", low, high),
        periodic ? "r" : "k", COSTS[periodic ? 0 : random_below(random, LENGTH(COSTS))]);
}

// Where the adjoints meet their conditions and the change keeps to the states', no boundary term is left
// over.
TEST(random_systems_leave_no_boundary_term) {
    Random random = {11};
    for (int trial = 0; trial < 60; trial++) {
        const char *text = random_system(arena, &random, trial);
        const Problem *problem = problem_from(arena, text);
        const System *system = system_derive(arena, problem);
        Shapes base = random_shapes(&random, 6), change = random_shapes(&random, 4);
        if (problem->inputs[0].periodic) // the states must be so too
            for (int s = 0; s < 2; s++)
                base.of[s][1] = -base.of[s][3] / 4;
        assert_int_equal(meet_conditions(system, 4, nullptr, &base), 6);
        assert_int_equal(meet_conditions(system, 0, &base, &change), 6);
        double slope = (lagrangian(problem, moved_by(base, &change, STEP)) -
                        lagrangian(problem, moved_by(base, &change, -STEP))) /
                       (2 * STEP);
        double derived = derived_slope(system, &base, &change);
        assert_that(fabs(derived - slope) < 1e-5 * (1 + fabs(slope)), "%s%.10g, not %.10g", text, derived,
                    slope);
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_operators_integrate_by_parts),
        cmocka_unit_test(random_systems_leave_no_boundary_term),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
