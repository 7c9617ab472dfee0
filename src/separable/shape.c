#include "separable/shape.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

enum { SAMPLE_COUNT = 24 };

int factor_units_to_fill(const Factor *factor, const Axis *axis, int wanted) {
    int used = factor->unit_count + factor_bypass_count(factor, axis);
    return whole_vectors(used + wanted) - used;
}

void separable_add_unit(Separable *network, int f, int k, double at, double steepness) {
    Factor *factor = &network->fields[f].factors[k];
    const Axis *axis = &network->axes[factor->axis];
    int rank = network->fields[f].rank, units = factor->unit_count,
        bypass = factor_bypass_count(factor, axis);
    int segment = axis_segment(axis, at, 0);
    double slope = steepness * (axis->cuts[segment + 1] - axis->cuts[segment]) / 2;
    Factor wider = *factor;
    wider.unit_count++;
    wider.basis_count = factor_basis_count(&wider, axis);
    wider.units = NEW(network->arena, Unit, wider.unit_count);
    wider.mix = NEW(network->arena, double, (size_t)rank *wider.basis_count);
    for (int m = 0; m < units; m++)
        wider.units[m] = factor->units[m];
    wider.units[units] = (Unit){slope, -slope * axis_ramp(axis, segment, at), segment};
    for (int r = 0; r < rank; r++)
        for (int m = 0; m < units + bypass; m++)
            wider.mix[r * wider.basis_count + m + (m >= units)] = factor->mix[r * factor->basis_count + m];
    *factor = wider;
}

// samples[position][basis_count]
static double *basis_at(Arena *arena, const Factor *factor, const Axis *axis, const double *at,
                        int position_count) {
    size_t count = factor->basis_count;
    double *samples = NEW(arena, double, position_count *count);
    double *ends = NEW(arena, double, 6 * count), *table = NEW(arena, double, ORDER_COUNT * 3 * count);
    factor_ends(factor, axis, nullptr, ends, table);
    for (int i = 0; i < position_count; i++) {
        factor_basis(factor, axis, nullptr, ends, at[i], axis_segment(axis, at[i], 0), table);
        memcpy(samples + i * count, table, count * sizeof(double));
    }
    return samples;
}

static double *sample_basis(Arena *arena, const Factor *factor, const Axis *axis) {
    double at[SAMPLE_COUNT];
    for (int i = 0; i < SAMPLE_COUNT; i++)
        at[i] = (1 - cos(M_PI * (i + 0.5) / SAMPLE_COUNT)) / 2;
    return basis_at(arena, factor, axis, at, SAMPLE_COUNT);
}

static double mix_size(const double *mix, const double *samples, int count) {
    double squares = 0;
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        double value = 0;
        for (int m = 0; m < count; m++)
            value += mix[m] * samples[i * count + m];
        squares += value * value;
    }
    return sqrt(squares / SAMPLE_COUNT);
}

static void resize_mix(double *mix, const double *samples, int count, double size) {
    double now = mix_size(mix, samples, count);
    for (int m = 0; now > 0 && m < count; m++)
        mix[m] *= size / now;
}

// The plainest shape that the pins allow: a constant, a line, or a bump.
static void plain_mix(const Factor *factor, const Axis *axis, double *mix) {
    if (!factor->pinned[0] || !factor->pinned[1]) {
        int count = factor->pinned[0] || factor->pinned[1] ? axis->segment_count : 1;
        for (int k = 0; k < count; k++)
            mix[factor->unit_count + k] = 1;
        return;
    }
    for (int m = 0; m < factor->unit_count; m++) {
        const Unit *unit = &factor->units[m];
        double low = axis->cuts[unit->segment], high = axis->cuts[unit->segment + 1];
        mix[m] = 1 - (low + high) - (high - low) * fmax(-1, fmin(1, -unit->shift / unit->slope));
    }
}

// `mix` becomes `like`, or the plainest shape where that is zero, plus noise; and then of the given size.
static void vary_mix(Arena *arena, const Factor *factor, const Axis *axis, const double *like, double noise,
                     double size, Random *random, double *mix) {
    int count = factor->basis_count;
    const double *samples = sample_basis(arena, factor, axis);
    double *wobble = NEW(arena, double, count);
    for (int m = 0; m < factor->unit_count; m++)
        wobble[m] = random_normal(random);
    resize_mix(wobble, samples, count, noise);
    if (like && mix_size(like, samples, count) > 0)
        memcpy(mix, like, count * sizeof(double));
    else
        plain_mix(factor, axis, mix);
    resize_mix(mix, samples, count, 1);
    for (int m = 0; m < count; m++)
        mix[m] += wobble[m];
    resize_mix(mix, samples, count, size);
}

// A product of many random factors is nearly orthogonal to everything, and would never be drawn in. So a new
// one is an old one with a factor or two shaken up, and one more set to zero for the next step to fill in.
void separable_add_product(Separable *network, int f, double size, Random *random) {
    SeparableField *field = &network->fields[f];
    Arena *scratch = arena_create(network->arena);
    int silent = random_below(random, field->factor_count), parent = random_below(random, field->rank);
    int shaken = random_below(random, field->factor_count - 1);
    shaken += shaken >= silent;
    for (int k = 0; k < field->factor_count; k++) {
        Factor *factor = &field->factors[k];
        size_t count = factor->basis_count;
        double *mixes = NEW(network->arena, double, (field->rank + 1) * count);
        if (field->rank)
            memcpy(mixes, factor->mix, field->rank * count * sizeof(double));
        factor->mix = mixes;
        // The noise of many factors compounds, and their second derivatives add up.
        double noise = field->rank && k == shaken ? 2 : 0.3 * fmin(1, pow(4.0 / field->factor_count, 3));
        if (k != silent)
            vary_mix(scratch, factor, &network->axes[factor->axis],
                     field->rank ? mixes + parent * count : nullptr, noise,
                     pow(size, 1.0 / field->factor_count), random, mixes + field->rank * count);
    }
    field->rank++;
    arena_free(scratch);
}

void separable_balance(Separable *network, int f, double scale) {
    SeparableField *field = &network->fields[f];
    Arena *scratch = arena_create(network->arena);
    const double *samples[MAX_AXES];
    for (int k = 0; k < field->factor_count; k++)
        samples[k] = sample_basis(scratch, &field->factors[k], &network->axes[field->factors[k].axis]);
    for (int r = 0; r < field->rank; r++) {
        double sizes[MAX_AXES], product = scale;
        for (int k = 0; k < field->factor_count; k++) {
            int count = field->factors[k].basis_count;
            sizes[k] = mix_size(field->factors[k].mix + (size_t)r * count, samples[k], count);
            product *= sizes[k];
        }
        for (int k = 0; k < field->factor_count; k++) {
            double change = product > 0 ? pow(product, 1.0 / field->factor_count) / sizes[k]
                                        : pow(scale, 1.0 / field->factor_count);
            for (int m = 0, count = field->factors[k].basis_count; m < count; m++)
                field->factors[k].mix[r * count + m] *= change;
        }
    }
    arena_free(scratch);
}

// Units to a length: `base` in all, a little denser at the ends, and more where the data vary.
static double wanted_density(const Axis *axis, int segment, double base, double at) {
    double ramp = axis_ramp(axis, segment, at), length = axis->cuts[segment + 1] - axis->cuts[segment];
    return base / sqrt(length) * (0.5 + 1 / (M_PI * sqrt(1.01 - ramp * ramp))) +
           0.4 * axis->detail[(int)(at * DETAIL_CELLS)];
}

// What a field starts with. Two inputs can afford more, and gain by it: growth crowds units into corners.
typedef struct {
    double units, steepness; // the latter for each unit to a length
    int rank;
} Outfit;

static Outfit outfit_for(const Separable *network, int axis_count) {
    if (axis_count < 2)
        return (Outfit){10, network->axis_count == 2 ? 0.8 : 0.6, 1};
    return network->axis_count == 2 ? (Outfit){9, 0.8, 4} : (Outfit){6, 0.6, axis_count > 3 ? 5 : 3};
}

static void start_segment(Separable *network, int f, int k, int segment, Outfit outfit, Random *random) {
    enum { STEPS = 200, MOST_UNITS = 40 };
    const Factor *factor = &network->fields[f].factors[k];
    const Axis *axis = &network->axes[factor->axis];
    double low = axis->cuts[segment], step = (axis->cuts[segment + 1] - low) / STEPS, total = 0;
    double base = axis->is_parameter ? 2 : outfit.units;
    for (int i = 0; i < STEPS; i++)
        total += step * wanted_density(axis, segment, base, low + (i + 0.5) * step);
    int count = (int)fmin(fmax(2, round(total)), MOST_UNITS);
    if (segment == axis->segment_count - 1)
        count = factor_units_to_fill(factor, axis, count - 1);
    double passed = 0, next = 0.3 + 0.4 * random_uniform(random);
    for (int i = 0, placed = 0; i < STEPS; i++) {
        double at = low + (i + 0.5) * step, density = wanted_density(axis, segment, base, at) * count / total;
        passed += step * density;
        while (placed < count && passed > next) {
            separable_add_unit(network, f, k, at, outfit.steepness * density);
            next = ++placed + 0.3 + 0.4 * random_uniform(random);
        }
    }
}

// Two units in each thin layer, the second sharper; growth adds the rest.
static void start_layers(Separable *network, int f, int k, const FieldPlan *plan) {
    int d = network->fields[f].factors[k].axis;
    double narrowing = plan->squared_axes >> d & 1 ? 0.16 : 0.33;
    for (int side = 0; side < 2; side++)
        for (int level = 1; plan->layers[side][d] > 0 && level <= 2; level++) {
            double width = 0.4 * plan->layers[side][d] * pow(narrowing, level);
            separable_add_unit(network, f, k, side ? 1 - width / 2 : width / 2, 1 / width);
        }
}

void separable_start_field(Separable *network, int f, FieldPlan plan, Random *random) {
    SeparableField *field = &network->fields[f];
    *field = (SeparableField){.factors = NEW(network->arena, Factor, network->axis_count)};
    if (!plan.axes)
        field->factors[field->factor_count++] = (Factor){.constant = true, .basis_count = LANES};
    Outfit outfit = outfit_for(network, __builtin_popcount(plan.axes));
    for (int d = 0; d < network->axis_count; d++) {
        if (!(plan.axes >> d & 1))
            continue;
        int k = field->factor_count++;
        field->factors[k] =
            (Factor){d, {plan.pinned[0] >> d & 1, plan.pinned[1] >> d & 1}, .may_jump = plan.may_jump};
        start_layers(network, f, k, &plan);
        for (int segment = 0; segment < network->axes[d].segment_count; segment++)
            start_segment(network, f, k, segment, outfit, random);
    }
    separable_add_product(network, f, 1, random);
    for (int r = 1; r < outfit.rank; r++)
        separable_add_product(network, f, 0.3, random);
}

// The mixes that come nearest to the old factor's values up to `part`, and hold its last values after that.
static void refit_pressed(Arena *arena, Factor *factor, const Factor *old, const Axis *axis, int rank,
                          double part) {
    int count = factor->basis_count, sample_count = 12 * count;
    double *at = NEW(arena, double, sample_count), *old_at = NEW(arena, double, sample_count);
    for (int i = 0; i < sample_count; i++) {
        at[i] = (i + 0.5) / sample_count;
        old_at[i] = fmin(at[i] / part, 1);
    }
    const double *basis = basis_at(arena, factor, axis, at, sample_count);
    const double *old_basis = basis_at(arena, old, axis, old_at, sample_count);
    double *values = NEW(arena, double, (size_t)rank *sample_count),
           *normal = NEW(arena, double, (size_t)count *count);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, rank, sample_count, old->basis_count, 1, old->mix,
                old->basis_count, old_basis, old->basis_count, 0, values, sample_count);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, rank, count, sample_count, 1, values, sample_count,
                basis, count, 0, factor->mix, count);
    cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, count, sample_count, 1, basis, count, 0, normal,
                count);
    for (int m = 0; m < count; m++)
        normal[m * count + m] += 1e-7 * sample_count;
    LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'L', count, rank, normal, count, factor->mix, count);
}

void separable_make_room(Separable *network, int d, double part) {
    Separable *old = separable_copy(network->arena, network);
    for (int f = 0; f < network->field_count; f++)
        for (int k = 0; k < network->fields[f].factor_count; k++) {
            Factor *factor = &network->fields[f].factors[k];
            if (factor->axis != d || factor->constant)
                continue;
            for (Unit *unit = factor->units; unit < factor->units + factor->unit_count; unit++) {
                unit->shift += unit->slope * (1 / part - 1); // the old ramp is (ramp + 1)/part - 1
                unit->slope /= part;
            }
            int wanted = (int)fmin(factor->unit_count * (1 / part - 1) / 2, 6);
            for (int m = 0, count = factor_units_to_fill(factor, &network->axes[d], wanted); m < count; m++)
                separable_add_unit(network, f, k, part + (1 - part) * (m + 0.5) / count,
                                   0.7 * count / (1 - part));
            refit_pressed(old->arena, factor, &old->fields[f].factors[k], &network->axes[d],
                          network->fields[f].rank, part);
        }
    arena_free(old->arena);
}
