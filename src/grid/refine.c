#include "grid/refine.h"

#include <math.h>

#include "grid/vector.h"

// An element this much smoother than the roughest waits for a later round. One whose error lies this much in
// an end quarter holds a layer or a singularity, and is cut there twice.
constexpr double WAITING_SHARE = 1e-3;
constexpr double CROWDED_SHARE = 0.75;

Roughness roughness_create(Arena *arena, const Mesh *mesh) {
    Roughness roughness = {.mesh = *mesh};
    for (int a = 0; a < AXES; a++) {
        roughness.squares[a] = NEW(arena, double, mesh->counts[a]);
        roughness.quarters[a] = NEW(arena, double, 4 * (size_t)mesh->counts[a]);
    }
    return roughness;
}

enum { TAIL_MODES = 2 };

// One axis of a field: its samples are [outer][element][size][inner].
typedef struct {
    int size;
    size_t inner;
    double nodes[MOST_NODES], projections[TAIL_MODES][MOST_NODES];
    double *inner_weights, *work;
} Lines;

// The mean square of the first Legendre modes that the coarse polynomials lack.
static double tail_of(const Lines *lines, const double *samples) {
    double sum = 0;
    for (int mode = 0; mode < TAIL_MODES; mode++) {
        vector_zero(lines->inner, lines->work);
        for (int i = 0; i < lines->size; i++)
            vector_add(lines->inner, lines->projections[mode][i], samples + i * lines->inner, lines->work);
        for (size_t k = 0; k < lines->inner; k++)
            sum += lines->inner_weights[k] * lines->work[k] * lines->work[k];
    }
    return sum;
}

static void add_axis(Roughness *roughness, int axis, int element_count, const Raster *raster,
                     const double *fine, const double *coarse, const Lines *lines, double scale) {
    size_t outer_count = 1;
    for (int a = 0; a < axis; a++)
        outer_count *= raster->counts[a];
    for (size_t outer = 0; outer < outer_count; outer++) {
        double weight = raster_weight(raster, 0, axis, outer) / (scale * scale);
        for (int element = 0; element < element_count; element++) {
            double tail = tail_of(lines, fine);
            for (int i = 0; i < lines->size; i++, fine += lines->inner, coarse += lines->inner) {
                double share = weight * raster->weights[axis][element * lines->size + i], square = 0;
                for (size_t k = 0; k < lines->inner; k++)
                    square += lines->inner_weights[k] * (fine[k] - coarse[k]) * (fine[k] - coarse[k]);
                roughness->squares[axis][element] += share * tail;
                roughness->quarters[axis][4 * element + (int)(4 * lines->nodes[i])] += share * square;
            }
        }
    }
}

void roughness_add(Arena *arena, Roughness *roughness, const Raster *raster, const double *fine,
                   const double *coarse, const int degrees[AXES], double scale) {
    const Mesh *mesh = &roughness->mesh;
    Arena *scratch = arena_create(arena);
    Lines lines = {.inner = raster_size(raster)};
    for (int a = 0; a < AXES; a++) {
        lines.inner /= raster->counts[a];
        lines.size = raster->counts[a] / mesh->counts[a];
        if (lines.size == 1)
            continue;
        double weights[MOST_NODES];
        quadrature_rule(RULE_GAUSS, lines.size, lines.nodes, weights);
        for (int mode = 0; mode < TAIL_MODES; mode++)
            for (int i = 0; i < lines.size; i++)
                lines.projections[mode][i] = weights[i] * legendre(degrees[a] + 1 + mode, lines.nodes[i]);
        lines.inner_weights = NEW(scratch, double, 2 * lines.inner);
        lines.work = lines.inner_weights + lines.inner;
        for (size_t k = 0; k < lines.inner; k++)
            lines.inner_weights[k] = raster_weight(raster, a + 1, AXES, k);
        add_axis(roughness, a, mesh->counts[a], raster, fine, coarse, &lines, scale);
    }
    arena_free(scratch);
}

void roughness_add_at(Roughness *roughness, const double at[AXES], double square) {
    for (int a = 0; a < AXES; a++) {
        Spot spot = axis_find(&(Axis){roughness->mesh.counts[a], .edges = roughness->mesh.edges[a]}, at[a]);
        roughness->squares[a][spot.element] += square;
        roughness->quarters[a][4 * spot.element + (int)fmin(4 * spot.unit, 3)] += square;
    }
}

void roughness_add_scaled(Roughness *roughness, const Roughness *other, double scale) {
    for (int a = 0; a < AXES; a++) {
        size_t count = roughness->mesh.counts[a];
        vector_add(count, 1 / (scale * scale), other->squares[a], roughness->squares[a]);
        vector_add(4 * count, 1 / (scale * scale), other->quarters[a], roughness->quarters[a]);
    }
}

void roughness_spread(Roughness *roughness) {
    int axis = 0;
    double roughest = 0;
    for (int a = 0; a < AXES; a++)
        for (int element = 0; element < roughness->mesh.counts[a]; element++)
            if (roughness->squares[a][element] > roughest) {
                roughest = roughness->squares[a][element];
                axis = a;
            }
    vector_zero(4 * (size_t)roughness->mesh.counts[axis], roughness->quarters[axis]);
    for (int element = 0; element < roughness->mesh.counts[axis]; element++)
        roughness->squares[axis][element] = roughest;
}

// The sum over the elements that are smoother than `limit`, and the roughest of all.
static double sum_below(const Roughness *roughness, double limit, double *roughest) {
    const Mesh *mesh = &roughness->mesh;
    double sum = 0;
    for (int a = 0; a < AXES; a++)
        for (int element = 0; element < mesh->counts[a]; element++) {
            double square = roughness->squares[a][element];
            sum += square < limit ? square : 0;
            *roughest = fmax(*roughest, square);
        }
    return sum;
}

double roughness_total(const Roughness *roughness) {
    return sum_below(roughness, INFINITY, &(double){0});
}

static Mesh split(Arena *arena, const Form *form, const Roughness *roughness, double limit) {
    const Mesh *mesh = &roughness->mesh;
    Mesh finer = *mesh;
    for (int a = 0; a < AXES; a++) {
        double *cuts = NEW(arena, double, 2 * (size_t)mesh->counts[a]);
        int count = 0;
        for (int element = 0; form->coordinates[a] >= 0 && element < mesh->counts[a]; element++) {
            double low = mesh->edges[a][element], length = mesh->edges[a][element + 1] - low;
            const double *quarters = roughness->quarters[a] + 4 * element;
            double crowded = CROWDED_SHARE * (quarters[0] + quarters[1] + quarters[2] + quarters[3]);
            if (roughness->squares[a][element] < limit)
                continue;
            cuts[count++] = low + length / 2;
            if (quarters[0] > crowded || quarters[3] > crowded)
                cuts[count++] = low + length * (quarters[0] > crowded ? 0.25 : 0.75);
        }
        mesh_cut(arena, &finer, a, cuts, count);
    }
    return finer;
}

Mesh mesh_refine(Arena *arena, const Form *form, const Roughness *roughness, double gain) {
    double roughest = 0, allowed = sum_below(roughness, INFINITY, &roughest) / (gain * gain),
           limit = roughest / 2;
    while (limit > WAITING_SHARE * roughest && sum_below(roughness, limit, &roughest) > allowed)
        limit /= 2;
    return split(arena, form, roughness, limit);
}

Mesh mesh_halve(Arena *arena, const Form *form, const Mesh *mesh) {
    Roughness none = roughness_create(arena, mesh);
    return split(arena, form, &none, 0);
}
