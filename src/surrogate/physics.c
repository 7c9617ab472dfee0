#include "surrogate/physics.h"

#include <string.h>

#include "base/error.h"
#include "formula/calculus.h"

// Formulas are read this part of a piece inside it, so that a coefficient that jumps has that piece's value.
constexpr double NUDGE = 1e-10;

// A formula, then its slope with respect to each of its jets: the states and their derivatives.
typedef struct {
    const Program *program;
    double *registers;
    int jet_count;
    int *jet_leaves;
} Law;

typedef struct {
    const Law *law;
    int row;
    double sign;
    double at[TRUNK_AXES]; // [coordinate]
    TrunkSum *jets;        // on the first piece of time
} Residual;

// Null where there is none.
typedef struct {
    const Law *equation;
    const Law *faces[TRUNK_AXES][2];
    const Law *fluxes[TRUNK_AXES]; // what is continuous between pieces
} StateLaws;

struct Physics {
    Arena *arena;
    const Trunk *trunk;
    int residual_count;
    Residual *residuals;
};

static bool is_jet(const Problem *problem, const Expr *leaf) {
    return leaf->kind == EXPR_FIELD && leaf->index < problem->state_count;
}

static const Law *law_create(Arena *arena, const Problem *problem, const Expr *formula) {
    ExprList fields = expr_find(arena, &formula, 1, EXPR_FIELD), formulas = {0}, jets = {0};
    PUSH(arena, formulas.items, formulas.count, formula);
    for (int f = 0; f < fields.count; f++)
        if (is_jet(problem, fields.items[f])) {
            PUSH(arena, jets.items, jets.count, fields.items[f]);
            PUSH(arena, formulas.items, formulas.count,
                 expr_partial(problem->pool, formula, fields.items[f]));
        }
    Law *law = NEW(arena, Law, 1);
    law->program = program_compile(arena, formulas.items, formulas.count, ~0U);
    law->registers = program_registers(arena, law->program);
    law->jet_count = jets.count;
    law->jet_leaves = NEW(arena, int, jets.count);
    for (int j = 0; j < jets.count; j++)
        while (law->program->leaves[law->jet_leaves[j]] != jets.items[j])
            law->jet_leaves[j]++;
    return law;
}

// What the equation differentiates along a coordinate, if that is of second order there; else null.
static const Expr *state_flux(Arena *arena, const Problem *problem, int state, int coordinate) {
    ExprPool *pool = problem->pool;
    const Equation *equation = &problem->equations[state];
    const Expr *whole = expr_sub(pool, equation->left, equation->right);
    const Expr *curvature = expr_field_along(problem->pool, state, coordinate, 2);
    if (!expr_contains(pool, relation_residual(problem, equation->left, equation->right), curvature))
        return nullptr;
    const Expr *only = expr_field_along(problem->pool, state, coordinate, 1),
               *factor = expr_partial(pool, whole, curvature);
    const Expr *sum = expr_mul(pool, factor, only);
    int count = !expr_is_zero(factor);
    ExprList diffs = expr_find(arena, &whole, 1, EXPR_DIFF);
    for (int d = 0; d < diffs.count; d++) {
        factor = expr_partial(pool, whole, diffs.items[d]);
        if (diffs.items[d]->index == coordinate && !expr_is_zero(factor)) {
            only = diffs.items[d]->args[0];
            sum = expr_add(pool, sum, expr_mul(pool, factor, only));
            count++;
        }
    }
    return expr_expand_diffs(pool, count > 1 ? sum : only, problem->coordinates_of);
}

static StateLaws state_laws(Arena *arena, const Trunk *trunk, int state) {
    const Problem *problem = trunk->problem;
    const Equation *equation = &problem->equations[state];
    StateLaws laws = {
        .equation = law_create(arena, problem, relation_residual(problem, equation->left, equation->right))};
    for (int a = 1; a < trunk->axis_count; a++) {
        int coordinate = trunk->axes[a].coordinate;
        const Expr *flux = state_flux(arena, problem, state, coordinate);
        laws.fluxes[a] = flux ? law_create(arena, problem, flux) : nullptr;
        for (int side = 0; side < 2; side++) {
            const Condition *face = problem_condition(problem, state, coordinate, side);
            if (face)
                laws.faces[a][side] =
                    law_create(arena, problem, relation_residual(problem, face->left, face->right));
        }
        if (flux && !laws.faces[a][0] && coordinate == problem->radius) // the axis, where the state is flat
            laws.faces[a][0] =
                law_create(arena, problem, expr_field_along(problem->pool, state, coordinate, 1));
    }
    return laws;
}

// A node as one of the pieces that it belongs to sees it.
typedef struct {
    int row;
    int pieces[TRUNK_AXES], places[TRUNK_AXES];
} Site;

static void add_residual(Physics *physics, const Law *law, const Site *site, double sign) {
    const Trunk *trunk = physics->trunk;
    Residual residual = {law, site->row, sign, .jets = NEW(physics->arena, TrunkSum, law->jet_count)};
    Spot spot = {0};
    for (int a = 0; a < trunk->axis_count; a++) {
        const TrunkAxis *axis = &trunk->axes[a];
        const double *edges = axis->edges + site->pieces[a];
        double at = spot.at[axis->coordinate] = trunk_position(axis, site->pieces[a], site->places[a]);
        residual.at[axis->coordinate] = at + NUDGE * (edges[0] + edges[1] - 2 * at);
    }
    for (int j = 0; j < law->jet_count; j++) {
        const Expr *jet = law->program->leaves[law->jet_leaves[j]];
        spot.state = jet->index;
        spot.orders = jet->orders;
        residual.jets[j] = trunk_sum(physics->arena, trunk, &spot, site->pieces);
    }
    PUSH(physics->arena, physics->residuals, physics->residual_count, residual);
}

static bool joins_pieces(const Trunk *trunk, const Site *site, int a) {
    return !site->places[a] &&
           (site->pieces[a] || trunk->problem->inputs[trunk->axes[a].coordinate].periodic);
}

static Site from_earlier_piece(const Trunk *trunk, Site site, int a) {
    const TrunkAxis *axis = &trunk->axes[a];
    site.pieces[a] = (site.pieces[a] + axis->piece_count - 1) % axis->piece_count;
    site.places[a] = axis->order - 1;
    return site;
}

// A face's condition; else, between pieces, the jump of the flux; else the equation, from upstream.
static void add_row(Physics *physics, const StateLaws *laws, Site site) {
    const Trunk *trunk = physics->trunk;
    for (int a = 1; a < trunk->axis_count; a++) {
        int side = site.places[a] == trunk->axes[a].order - 1;
        if ((side || (!site.places[a] && !joins_pieces(trunk, &site, a))) && laws->faces[a][side]) {
            add_residual(physics, laws->faces[a][side], &site, 1);
            return;
        }
    }
    for (int a = 1; a < trunk->axis_count; a++) {
        if (!joins_pieces(trunk, &site, a))
            continue;
        Site earlier = from_earlier_piece(trunk, site, a);
        if (laws->fluxes[a]) {
            add_residual(physics, laws->fluxes[a], &site, 1);
            add_residual(physics, laws->fluxes[a], &earlier, -1);
            return;
        }
        site = laws->faces[a][1] ? site : earlier;
    }
    add_residual(physics, laws->equation, &site, 1);
}

Physics *physics_create(Arena *arena, const Trunk *trunk) {
    Physics *physics = NEW(arena, Physics, 1);
    *physics = (Physics){.arena = arena, .trunk = trunk};
    for (int state = 0; state < trunk->problem->state_count; state++) {
        StateLaws laws = state_laws(arena, trunk, state);
        for (int i = 0; i < TRUNK_STAGES * trunk->node_count; i++) {
            int stage = i / trunk->node_count, node = i % trunk->node_count;
            Site site = {stage * trunk->slice_size + state * trunk->node_count + node, {0}, {stage + 1}};
            double at[MAX_COORDINATES];
            trunk_locate(trunk, node, at, site.pieces, site.places);
            add_row(physics, &laws, site);
        }
    }
    return physics;
}

void lanes_sum(Lanes lanes, const TrunkSum *sum, double *restrict values) {
    memset(values, 0, lanes.count * sizeof(double));
    for (int e = 0; e < sum->count; e++) {
        const double *coefficients = lanes.coefficients + (size_t)sum->entries[e] * TILE + lanes.first;
        for (int i = 0; i < lanes.count; i++)
            values[i] += sum->weights[e] * coefficients[i];
    }
}

// A time derivative on a later piece is that on the first, in the ratio of their lengths.
static double jet_factor(const Trunk *trunk, const Law *law, int jet, int piece) {
    const double *edges = trunk->axes[0].edges;
    bool in_time = law->program->leaves[law->jet_leaves[jet]]->orders.along[trunk->problem->time];
    return in_time ? edges[1] / (edges[piece + 1] - edges[piece]) : 1;
}

static void run_residual(const Trunk *trunk, const Residual *residual, Lanes lanes) {
    const Problem *problem = trunk->problem;
    const Law *law = residual->law;
    for (int l = 0; l < law->program->leaf_count; l++) {
        const Expr *leaf = law->program->leaves[l];
        double *values = program_register(law->registers, l);
        int held = leaf->kind == EXPR_INPUT ? leaf->index - problem->coordinate_count
                                            : parameter_count(problem) + leaf->index - problem->state_count;
        if (is_jet(problem, leaf))
            continue;
        for (int i = 0; i < lanes.count; i++)
            values[i] = held < 0 ? residual->at[leaf->index] : lanes.held[held * TILE + lanes.first + i];
        if (leaf->kind == EXPR_FIELD && orders_total(leaf->orders)) // a control is the same everywhere
            memset(values, 0, lanes.count * sizeof(double));
    }
    for (int j = 0; j < law->jet_count; j++) {
        double *values = program_register(law->registers, law->jet_leaves[j]);
        double factor = jet_factor(trunk, law, j, lanes.piece);
        lanes_sum(lanes, &residual->jets[j], values);
        for (int i = 0; factor != 1 && i < lanes.count; i++)
            values[i] *= factor;
    }
    program_run(law->program, law->registers, lanes.count);
}

static double finite_mean(const double *values, int count) {
    double sum = 0, finite = 0;
    for (int i = 0; i < count; i++) {
        sum += isfinite(values[i]) ? values[i] : 0;
        finite += isfinite(values[i]) != 0;
    }
    return sum / fmax(finite, 1);
}

static void add_slopes(const Trunk *trunk, const Residual *residual, Lanes lanes, double *row) {
    const Law *law = residual->law;
    for (int j = 0; j < law->jet_count; j++) {
        const TrunkSum *jet = &residual->jets[j];
        double slope =
            finite_mean(program_register(law->registers, law->program->results[1 + j]), lanes.count);
        slope *= residual->sign * jet_factor(trunk, law, j, lanes.piece);
        for (int e = 0; e < jet->count; e++)
            if (jet->entries[e] >= trunk->slice_size)
                row[jet->entries[e] - trunk->slice_size] += slope * jet->weights[e];
    }
}

void physics_rows(Physics *physics, Lanes lanes, double *rows, double *jacobian) {
    const Trunk *trunk = physics->trunk;
    size_t size = (size_t)TRUNK_STAGES * trunk->slice_size;
    lanes.coefficients += lanes.piece * size * TILE;
    for (size_t r = 0; r < size; r++)
        memset(rows + r * TILE, 0, lanes.count * sizeof(double));
    if (jacobian)
        memset(jacobian, 0, size * size * sizeof(double));
    for (const Residual *r = physics->residuals; r < physics->residuals + physics->residual_count; r++) {
        run_residual(trunk, r, lanes);
        const double *values = program_register(r->law->registers, r->law->program->results[0]);
        for (int i = 0; i < lanes.count; i++)
            rows[r->row * TILE + i] += r->sign * values[i];
        if (jacobian)
            add_slopes(trunk, r, lanes, jacobian + r->row * size);
    }
}
