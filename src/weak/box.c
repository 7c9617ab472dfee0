// With T the basis at the nodes, W their weights, z the bounds' net multiplier and g the gradient by v:
//     a (u - T w) + z = 0,     Tᵀ W u = v,     g + a (w - v) = 0.
// If D is the bounds' stiffness, E = 1/(a + D) and S = a Tᵀ W E T, then to v the bounds look like a (S⁻¹ -
// I).
#include "weak/box.h"

#include <cblas.h>
#include <lapacke.h>

#include "weak/bilinear.h"

// Where a control is saturated, S vanishes.
constexpr double LEAST_FREEDOM = 1e-11;

struct Box {
    Arena *arena;
    Channel channel;
    int size, first_control, control_count, side_count;
    size_t count;
    double price;
    bool is_added;
    const double *projection; // v
    const double *weights;    // [point]
    double *values, *steps;   // u
    double *unclipped, *unclipped_steps;
    Barrier sides[2];
    double signs[2], bounds[2], *excesses[2];
    double *give;    // [point]: E
    double *pushes;  // [point]: what is left of the first equation
    double *points;  // [point], to work in
    double *inverse; // S⁻¹, above the diagonal
    double *vector, *work;
    Bilinear *freedom; // S
};

static void set_excesses(Box *box) {
    for (int side = 0; side < box->side_count; side++)
        for (size_t p = 0; p < box->count; p++)
            box->excesses[side][p] = box->signs[side] * (box->values[p] - box->bounds[side]);
}

static void start_sides(Box *box, const FieldKind *kind, double height) {
    for (int sign = -1; sign <= 1; sign += 2) {
        int side = box->side_count;
        box->bounds[side] = sign < 0 ? kind->low : kind->high;
        box->signs[side] = sign;
        box->excesses[side] = NEW(box->arena, double, box->count);
        box->side_count += isfinite(box->bounds[side]);
    }
    set_excesses(box);
    for (int side = 0; side < box->side_count; side++)
        box->sides[side] =
            barrier_create(box->arena, box->count, box->weights, box->excesses[side], true, height);
}

Box *box_create(Arena *arena, const Space *space, int field, double price, bool is_added,
                const double *weights, double height) {
    static const Node anywhere = {.weight = 1};
    const FieldKind *kind = &space->layout->fields[field];
    Patch patch = space_patch(space);
    for (int d = 0; d < WEAK_AXES; d++)
        if (kind->kinds[d] == BASIS_CONSTANT)
            patch.along[d].count = 1, patch.along[d].nodes = &anywhere;
    Channel channel = space_channel(space, &patch, field, (Orders){});
    size_t count = patch_size(&patch), size = (size_t)channel.sizes[0] * channel.sizes[1];
    Box *box = NEW(arena, Box, 1);
    *box = (Box){arena,
                 channel,
                 (int)size,
                 space->starts[ROLE_CONTROL],
                 space->starts[ROLE_MULTIPLIER] - space->starts[ROLE_CONTROL],
                 .count = count,
                 .price = price,
                 .is_added = is_added,
                 .projection = weights + channel.first,
                 .weights = patch_weights(arena, &patch),
                 .values = NEW(arena, double, count),
                 .steps = NEW(arena, double, count),
                 .unclipped = COPY(arena, double, weights + channel.first, size),
                 .unclipped_steps = NEW(arena, double, size),
                 .give = NEW(arena, double, count),
                 .pushes = NEW(arena, double, count),
                 .points = NEW(arena, double, count),
                 .inverse = NEW(arena, double, size *size),
                 .vector = NEW(arena, double, size),
                 .work = NEW(arena, double, channel_work(&channel))};
    box->freedom =
        bilinear_create(arena, COPY(arena, Product, (&(Product){channel, channel, box->points}), 1), 1);
    channel_read(&channel, box->projection, box->values, box->work);
    start_sides(box, kind, height);
    return box;
}

const Barrier *box_barriers(const Box *box, int *count) {
    *count = box->side_count;
    return box->sides;
}

bool box_stiffen(Box *box, double *matrix) {
    for (size_t p = 0; p < box->count; p++) {
        double stiffness = box->price;
        for (int side = 0; side < box->side_count; side++)
            stiffness += box->sides[side].stiffness[p];
        box->give[p] = 1 / stiffness;
        box->points[p] = box->weights[p] * box->price / stiffness;
    }
    int size = box->size, first = box->channel.first;
    LAPACKE_dlaset_work(LAPACK_COL_MAJOR, 'A', size, size, 0, LEAST_FREEDOM, box->inverse, size);
    bilinear_update(box->freedom);
    bilinear_write(box->arena, box->freedom, (Block){first, first, size, size}, box->inverse);
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', size, box->inverse, size) ||
        LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'L', size, box->inverse, size))
        return false;
    double *block = matrix + (size_t)(first - box->first_control) * (box->control_count + 1);
    for (size_t i = 0; i < (size_t)size; i++)
        for (size_t j = i; j < (size_t)size; j++)
            block[i * box->control_count + j] +=
                box->price * (box->inverse[i * size + j] - (i == j && !box->is_added));
    return true;
}

// unclipped_steps = S⁻¹ vector + keep × themselves
static void add_unclipped_step(Box *box, const double *vector, double keep) {
    cblas_dsymv(CblasRowMajor, CblasUpper, box->size, 1, box->inverse, box->size, vector, 1, keep,
                box->unclipped_steps, 1);
}

void box_aim(Box *box, double *gradient) {
    channel_read(&box->channel, box->unclipped, box->points, box->work);
    for (size_t p = 0; p < box->count; p++) {
        box->pushes[p] = box->price * (box->values[p] - box->points[p]);
        for (int side = 0; side < box->side_count; side++)
            box->pushes[p] += box->signs[side] * box->sides[side].forces[p];
        box->points[p] = -box->weights[p] * (box->values[p] - box->give[p] * box->pushes[p]);
    }
    cblas_dcopy(box->size, box->projection, 1, box->vector, 1);
    channel_add_back(&box->channel, box->points, box->vector, box->work);
    add_unclipped_step(box, box->vector, 0);
    for (int k = 0; k < box->size; k++)
        gradient[box->channel.first + k] += box->price * (box->unclipped[k] + box->unclipped_steps[k] -
                                                          (box->is_added ? 0 : box->projection[k]));
}

double box_follow(Box *box, const double *step) {
    add_unclipped_step(box, step + box->channel.first, 1);
    channel_read(&box->channel, box->unclipped_steps, box->points, box->work);
    double squares = 0;
    for (size_t p = 0; p < box->count; p++) {
        box->steps[p] = box->give[p] * (box->price * box->points[p] - box->pushes[p]);
        squares += box->weights[p] * box->steps[p] * box->steps[p];
    }
    for (int side = 0; side < box->side_count; side++) {
        for (size_t p = 0; p < box->count; p++)
            box->points[p] = box->signs[side] * box->steps[p];
        barrier_follow(&box->sides[side], box->points);
    }
    return sqrt(squares);
}

void box_move(Box *box, double part) {
    cblas_daxpy((int)box->count, part, box->steps, 1, box->values, 1);
    cblas_daxpy(box->size, part, box->unclipped_steps, 1, box->unclipped, 1);
    set_excesses(box);
}

void box_write_unclipped(const Box *box, double *weights) {
    cblas_dcopy(box->size, box->unclipped, 1, weights + box->channel.first, 1);
}
