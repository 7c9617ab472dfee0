#include "separable/terms.h"

#include "formula/calculus.h"

// An integral takes its whole Gauss grid while all rows together then have at most INTEGRAL_POINTS.
enum { INTEGRAL_POINTS = 120000, LEAST_GROUP = 2048, RECENT_NODES = 256, CELLS_A_NODE = 16 };

void term_part_compile(Arena *arena, ExprPool *pool, TermPart *part, const Expr *formula, bool trained) {
    ExprList fields = expr_find(arena, &formula, 1, EXPR_FIELD);
    const Expr **formulas = NEW(arena, const Expr *, 1 + fields.count);
    formulas[0] = formula;
    for (int k = 0; trained && k < fields.count; k++)
        formulas[1 + k] = expr_partial(pool, formula, fields.items[k]);
    const Program *program = program_compile(arena, formulas, trained ? 1 + fields.count : 1, USES_FIELD);

    const Expr **given = nullptr;
    int given_count = 0;
    part->channels = NEW(arena, int, fields.count);
    for (int leaf = 0; leaf < program->leaf_count; leaf++) {
        if (program->leaves[leaf]->kind != EXPR_FIELD)
            PUSH(arena, given, given_count, program->leaves[leaf]);
        for (int k = 0; k < fields.count; k++)
            if (fields.items[k] == program->leaves[leaf])
                part->channels[k] = leaf;
    }
    part->channel_count = fields.count;
    part->program = program;
    part->given = program_compile(arena, given, given_count, ~0U);
}

typedef struct {
    Arena *arena;
    const Separable *network;
    AxisNodes *axes;
    Random random;
} Sampler;

// The node at an input's value, added unless it is among the latest.
static int node_at(Sampler *sampler, int d, double value, int side) {
    const Axis *axis = &sampler->network->axes[d];
    AxisNodes *nodes = &sampler->axes[d];
    double at = (value - axis->low) / (axis->high - axis->low);
    Node node = {at, axis_segment(axis, at, side), 0};
    for (int i = nodes->count - 1; i >= nodes->quadrature_count && i >= nodes->count - RECENT_NODES; i--)
        if (nodes->nodes[i].at == at && nodes->nodes[i].segment == node.segment)
            return i;
    PUSH(sampler->arena, nodes->nodes, nodes->count, node);
    return nodes->count - 1;
}

// values[p] is p with its digits mirrored about the point.
static void radical_inverses(int base, int count, double *values) {
    values[0] = 0;
    for (int p = 0, higher = 0; p < count; higher++)
        for (int digit = 0; digit < base && p < count; digit++)
            values[p++] = (digit + values[higher]) * (1.0 / base);
}

typedef struct {
    int count;
    int *nodes;     // [point][axis], 0 off the mask
    double *shares; // they sum to 1
} Subgrid;

// Gives each point a node on axis d by one coordinate of a shifted Hammersley set. A node's chance goes as
// its weight to the power `evenness`: nodes crowd at the ends, and with many axes too few points would fall
// in the middle.
static void scatter_on_axis(Sampler *sampler, int d, int dimension, double evenness, const Subgrid *grid) {
    static const int primes[MAX_AXES] = {2,  3,  5,  7,  11, 13, 17, 19, 23, 29, 31, 37,
                                         41, 43, 47, 53, 59, 61, 67, 71, 73, 79, 83, 89};
    const AxisNodes *axis = &sampler->axes[d];
    int count = axis->quadrature_count;
    Arena *scratch = arena_create(sampler->arena);
    double *below = NEW(scratch, double, count + 1), *places = NEW(scratch, double, grid->count),
           *shares = NEW(scratch, double, count), shift = random_uniform(&sampler->random);
    for (int i = 0; i < count; i++)
        below[i + 1] = below[i] + pow(axis->nodes[i].weight, evenness);
    int cell_count = CELLS_A_NODE * count, *first_nodes = NEW(scratch, int, cell_count + 1); // of even cells
    for (int i = 0, cell = 0; i < count; i++) {
        shares[i] = axis->nodes[i].weight * below[count] / (below[i + 1] - below[i]);
        while (cell <= cell_count && (i + 1 == count || cell * below[count] < below[i + 1] * cell_count))
            first_nodes[cell++] = i;
    }
    if (dimension)
        radical_inverses(primes[dimension - 1], grid->count, places);
    for (int p = 0; p < grid->count; p++) {
        double at = shift + (dimension ? places[p] : (double)p / grid->count);
        at -= (int)at;
        int node = first_nodes[(int)(at * cell_count)];
        while (node + 1 < count && below[node + 1] <= at * below[count])
            node++;
        grid->nodes[(size_t)p * sampler->network->axis_count + d] = node;
        grid->shares[p] *= shares[node];
    }
    arena_free(scratch);
}

// The tensor grid of the axes in `mask`, the first varying fastest; or `most` points of it.
static Subgrid subgrid(Sampler *sampler, uint32_t mask, int most) {
    int axis_count = sampler->network->axis_count, dimensions = __builtin_popcount(mask);
    double whole = 1, total = 0;
    for (int d = 0; d < axis_count; d++)
        whole *= mask >> d & 1 ? sampler->axes[d].quadrature_count : 1;
    bool complete = whole <= most || dimensions < 2;
    Subgrid grid = {.count = complete ? (int)whole : most};
    grid.nodes = NEW(sampler->arena, int, (size_t)grid.count *axis_count);
    grid.shares = NEW(sampler->arena, double, grid.count);
    for (int p = 0; p < grid.count; p++)
        grid.shares[p] = 1;
    for (int d = 0, dimension = 0, stride = 1; d < axis_count; d++) {
        if (!(mask >> d & 1))
            continue;
        if (!complete) {
            scatter_on_axis(sampler, d, dimension++, fmax(0, 1 - 2.0 / dimensions), &grid);
            continue;
        }
        const AxisNodes *axis = &sampler->axes[d];
        for (int p = 0; p < grid.count; p++) {
            int node = grid.nodes[(size_t)p * axis_count + d] = p / stride % axis->quadrature_count;
            grid.shares[p] *= axis->nodes[node].weight;
        }
        stride *= axis->quadrature_count;
    }
    for (int p = 0; p < grid.count; p++)
        total += grid.shares[p];
    for (int p = 0; p < grid.count; p++)
        grid.shares[p] /= total;
    return grid;
}

static Subgrid given_points(Sampler *sampler, const Term *term) {
    int axis_count = sampler->network->axis_count;
    size_t size = (size_t)term->point_count * axis_count;
    Subgrid grid = {term->point_count, NEW(sampler->arena, int, size),
                    NEW(sampler->arena, double, term->point_count)};
    for (size_t k = 0; k < size; k++)
        grid.nodes[k] = node_at(sampler, (int)(k % axis_count), term->points[k], 0);
    for (int p = 0; p < grid.count; p++)
        grid.shares[p] = 1.0 / grid.count;
    return grid;
}

static PartPoints place_part(Sampler *sampler, const TermPart *part, const Subgrid *rows, double weight,
                             bool as_loss) {
    int axis_count = sampler->network->axis_count, fixed_nodes[MAX_AXES] = {0};
    for (int d = 0; d < axis_count; d++) {
        const Axis *axis = &sampler->network->axes[d];
        if (part->fixed >> d & 1)
            fixed_nodes[d] = node_at(sampler, d, part->at[d], part->side);
        weight *= part->integrated >> d & 1 ? axis->high - axis->low : 1;
    }
    Subgrid inner =
        subgrid(sampler, part->integrated, (int)fmax(LEAST_GROUP, (double)INTEGRAL_POINTS / rows->count));
    size_t count = (size_t)rows->count * inner.count;
    PartPoints points = {part, inner.count, NEW(sampler->arena, int, count *axis_count),
                         NEW(sampler->arena, double, count)};
    for (size_t row = 0, p = 0; row < (size_t)rows->count; row++) {
        double row_weight = (as_loss ? sqrt(rows->shares[row]) : 1) * weight;
        for (size_t member = 0; member < (size_t)inner.count; member++, p++) {
            points.weights[p] = row_weight * inner.shares[member];
            for (int d = 0; d < axis_count; d++)
                points.nodes[p * axis_count + d] = part->fixed >> d & 1 ? fixed_nodes[d]
                                                   : part->integrated >> d & 1
                                                       ? inner.nodes[member * axis_count + d]
                                                       : rows->nodes[row * axis_count + d];
        }
    }
    return points;
}

typedef struct {
    const Sampler *sampler;
    const int *nodes;
} Spot;

static double input_at_spot(void *context, const Expr *leaf) {
    const Spot *spot = context;
    int d = leaf->index;
    return axis_input(&spot->sampler->network->axes[d], spot->sampler->axes[d].nodes[spot->nodes[d]].at);
}

static void apply_factor(const Sampler *sampler, const TermPoints *term, const PartPoints *points) {
    for (size_t row = 0; points->part->factor && row < (size_t)term->row_count; row++) {
        Spot spot = {sampler, term->parts->nodes + row * term->parts->group * sampler->network->axis_count};
        double factor = expr_value(points->part->factor, input_at_spot, &spot);
        for (int member = 0; member < points->group; member++)
            points->weights[row * points->group + member] *= factor;
    }
}

Collocation *collocation_create(Arena *arena, const Separable *network, AxisNodes *axes, const Term *terms,
                                int term_count, Sampling sampling) {
    Sampler sampler = {arena, network, axes, {sampling.seed}};
    Collocation *collocation = NEW(arena, Collocation, 1);
    *collocation = (Collocation){
        network->axis_count, term_count, axes, NEW(arena, TermPoints, term_count), 0, 0, nullptr};
    for (int t = 0; t < term_count; t++) {
        const Term *term = &terms[t];
        // A face says less than the inside, and needs fewer points.
        bool on_face = sampling.as_loss && __builtin_popcount(term->over) < network->axis_count;
        Subgrid rows =
            term->points
                ? given_points(&sampler, term)
                : subgrid(&sampler, term->over,
                          sampling.most_rows /
                              (on_face ? (network->axis_count > 4 ? 2 * network->axis_count - 5 : 3) : 1));
        TermPoints *points = &collocation->terms[t];
        *points = (TermPoints){term, rows.count, collocation->row_count, rows.shares,
                               NEW(arena, PartPoints, term->part_count)};
        for (int k = 0; k < term->part_count; k++)
            points->parts[k] = place_part(&sampler, &term->parts[k], &rows,
                                          term->weight / (1 + term->ripple_relief), sampling.as_loss);
        for (int k = 0; k < term->part_count; k++)
            apply_factor(&sampler, points, &points->parts[k]);
        collocation->row_count += rows.count;
    }
    return collocation;
}
