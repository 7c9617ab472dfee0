#include "pinn/relation_blocks.h"

#include "base/text.h"
#include "formula/calculus.h"

// A row that holds an integral sums this many points, so its block has fewer sites.
enum { GROUP_SIZE = 64, SITES_WITH_INTEGRALS = TILE };

typedef struct {
    Place place;
    uint32_t integrated;
    const Expr **formulas; // [formula of the block]
    double *points, *weights;
} PlacedPart;

typedef struct BlockPoints {
    int part_count; // 0 for data
    PlacedPart *parts;
} BlockPoints;

typedef struct {
    Arena *arena;
    const System *system;
    const Model *model;
    BlockSettings settings;
    RelationBlocks *result;
    size_t row_count;
} Builder;

const Expr *formula_on_model(const Problem *problem, const Model *model, const Expr *formula) {
    Arena *scratch = arena_create(model->arena);
    const Expr *own = expr_rewrite(model->pool, formula, nullptr, nullptr);
    own = expr_expand_diffs(model->pool, own, problem->coordinates_of);
    own = expr_substitute_fields(model->pool, own, model->outputs, model_coordinates_of(scratch, model));
    arena_free(scratch);
    return own;
}

// Evenly spaced along the first coordinate and a Kronecker sequence along the others. Folding each like a
// tent makes the integrand periodic, for which such points converge faster.
double spread_points(const Problem *problem, uint32_t integrated, int count, Random *random, double *points) {
    static const int primes[MAX_COORDINATES] = {0, 5, 2, 3, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47};
    double weight = 1.0 / count;
    for (int c = 0, rank = 0; c < problem->coordinate_count; c++) {
        if (!(integrated >> c & 1))
            continue;
        const Input *input = &problem->inputs[c];
        double step = rank ? (1 + sqrt(primes[rank])) / 2 : 1.0 / count, shift = random_uniform(random);
        for (int p = 0; p < count; p++) {
            double turns = shift + p * step, tent = fabs(2 * (turns - floor(turns)) - 1);
            points[(size_t)p * problem->input_count + c] = input->low + (input->high - input->low) * tent;
        }
        weight *= input->high - input->low;
        rank++;
    }
    return weight;
}

static bool share_a_block(const Relation *a, const Relation *b) {
    return a->over == b->over && place_equal(&a->parts[0].place, &b->parts[0].place);
}

static void add_to_part(const Builder *builder, BlockPoints *block, Part part, int formula,
                        const Expr *addend) {
    int p = 0;
    while (p < block->part_count && !(block->parts[p].integrated == part.integrated &&
                                      place_equal(&block->parts[p].place, &part.place)))
        p++;
    if (p == block->part_count)
        PUSH(builder->arena, block->parts, block->part_count,
             (PlacedPart){part.place, part.integrated,
                          .formulas = NEW(builder->arena, const Expr *, builder->system->relation_count)});
    const Expr **sum = &block->parts[p].formulas[formula];
    *sum = *sum ? expr_add(builder->model->pool, *sum, addend) : addend;
}

static void add_relation(const Builder *builder, BlockPoints *block, const Relation *relation, int formula,
                         int site_count) {
    const Problem *problem = builder->system->problem;
    ExprPool *pool = builder->model->pool;
    bool is_residual = relation->kind == RELATION_EQUATION || relation->kind == RELATION_STATIONARITY;
    double scale = sqrt((is_residual ? builder->settings.residual_weight : 1) / site_count);
    for (int p = 0; p < relation->part_count; p++)
        add_to_part(
            builder, block, relation->parts[p], formula,
            expr_scale(pool, scale, formula_on_model(problem, builder->model, relation->parts[p].formula)));
    if (relation->kind != RELATION_STATIONARITY)
        return;
    const Expr *excess = builder->settings.excesses[relation->field - problem->state_count];
    // It depends on the coordinates in `over` alone, so the others may stay as the site was drawn.
    if (!expr_is_zero(excess))
        add_to_part(builder, block, (Part){0}, formula, expr_scale(pool, scale, excess));
}

static int count_sites(const Builder *builder, const Relation *first) {
    const System *system = builder->system;
    if (!first->over && system->problem->input_count == system->problem->coordinate_count)
        return 1;
    for (const Relation *relation = first; relation < system->relations + system->relation_count; relation++)
        for (int p = 0; share_a_block(first, relation) && p < relation->part_count; p++)
            if (relation->parts[p].integrated)
                return SITES_WITH_INTEGRALS;
    return builder->settings.point_count;
}

static void add_term(Builder *builder, const char *name, Origin origin, int site_count) {
    RelationBlocks *result = builder->result;
    PUSH(builder->arena, result->terms, result->term_count,
         (LossTerm){name, origin, result->block_count, builder->row_count});
    builder->row_count += site_count;
}

// The block of `first`, and of the later relations in its place.
static void add_relation_block(Builder *builder, const Relation *first) {
    const System *system = builder->system;
    RelationBlocks *result = builder->result;
    BlockPoints *points = &result->points[result->block_count];
    LossBlock block = {.site_count = count_sites(builder, first)};
    for (const Relation *relation = first; relation < system->relations + system->relation_count; relation++)
        if (share_a_block(first, relation)) {
            add_relation(builder, points, relation, block.formula_count++, block.site_count);
            add_term(builder, relation->name, relation->origin, block.site_count);
        }
    LossPart *parts = NEW(builder->arena, LossPart, points->part_count);
    for (int p = 0; p < points->part_count; p++) {
        PlacedPart *part = &points->parts[p];
        int group_size = part->integrated ? GROUP_SIZE : 1;
        size_t count = (size_t)block.site_count * group_size;
        part->points = NEW(builder->arena, double, count * system->problem->input_count);
        part->weights = part->integrated ? NEW(builder->arena, double, count) : nullptr;
        parts[p] = (LossPart){part->formulas, group_size, part->points, part->weights};
    }
    block.part_count = points->part_count;
    block.parts = parts;
    result->blocks[result->block_count++] = block;
}

// The measured value is each point's extra column. Parameters stand at the middle of their range.
static void add_data_block(Builder *builder, int state) {
    const Problem *problem = builder->system->problem;
    int value_count = 0, site_count = 0;
    double *values = nullptr;
    for (const Measurement *m = problem->measurements; m < problem->measurements + problem->measurement_count;
         m++) {
        if (m->state != state)
            continue;
        for (int i = 0; i < problem->input_count; i++)
            PUSH(builder->arena, values, value_count,
                 i < problem->coordinate_count ? m->at[i]
                                               : (problem->inputs[i].low + problem->inputs[i].high) / 2);
        PUSH(builder->arena, values, value_count, m->value);
        site_count++;
    }
    if (!site_count)
        return;
    ExprPool *pool = builder->model->pool;
    const Expr *misfit =
        expr_sub(pool, builder->model->outputs[state], expr_input(pool, problem->input_count));
    const Expr *formula = expr_scale(pool, 1 / sqrt(site_count), misfit);
    LossPart part = {.formulas = COPY(builder->arena, const Expr *, &formula, 1), .points = values};
    add_term(builder, text_format(builder->arena, "%s data", problem->field_names[state]), (Origin){0},
             site_count);
    builder->result->blocks[builder->result->block_count++] =
        (LossBlock){site_count, 1, 1, 1, COPY(builder->arena, LossPart, &part, 1)};
}

RelationBlocks *relation_blocks_create(Arena *arena, const System *system, const Model *model,
                                       BlockSettings settings) {
    int most_blocks = system->relation_count + system->problem->state_count;
    RelationBlocks *result = NEW(arena, RelationBlocks, 1);
    *result = (RelationBlocks){.blocks = NEW(arena, LossBlock, most_blocks),
                               .problem = system->problem,
                               .points = NEW(arena, BlockPoints, most_blocks)};
    Builder builder = {arena, system, model, settings, result, 0};
    for (const Relation *relation = system->relations; relation < system->relations + system->relation_count;
         relation++) {
        const Relation *first = system->relations;
        while (!share_a_block(first, relation))
            first++;
        if (first == relation)
            add_relation_block(&builder, first);
    }
    for (int state = 0; state < system->problem->state_count; state++)
        add_data_block(&builder, state);
    return result;
}

static void place_part(const Problem *problem, const PlacedPart *part, int site, const double *drawn,
                       Random *random) {
    int group_size = part->integrated ? GROUP_SIZE : 1, input_count = problem->input_count;
    double *points = part->points + (size_t)site * group_size * input_count;
    for (int g = 0; g < group_size; g++)
        for (int i = 0; i < input_count; i++)
            points[g * input_count + i] =
                i < problem->coordinate_count && part->place.fixed >> i & 1 ? part->place.at[i] : drawn[i];
    if (part->integrated) {
        double weight = spread_points(problem, part->integrated, group_size, random, points);
        tile_gather(&weight, 0, group_size, part->weights + (size_t)site * group_size);
    }
}

void relation_blocks_draw(const RelationBlocks *blocks, Random *random) {
    const Problem *problem = blocks->problem;
    double drawn[MAX_INPUTS];
    for (int b = 0; b < blocks->block_count; b++) {
        const BlockPoints *block = &blocks->points[b];
        for (int site = 0; block->part_count && site < blocks->blocks[b].site_count; site++) {
            for (int i = 0; i < problem->input_count; i++)
                drawn[i] = problem->inputs[i].low +
                           (problem->inputs[i].high - problem->inputs[i].low) * random_uniform(random);
            for (int p = 0; p < block->part_count; p++)
                place_part(problem, &block->parts[p], site, drawn, random);
        }
    }
}
