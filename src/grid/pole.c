#include "grid/pole.h"

#include "base/assume.h"
#include "grid/vector.h"

// The adjoint has this much of its mean square within this part of the radius, where a smooth one has about
// 1%.
constexpr double CROWDED_SHARE = 0.2;
constexpr double CORE = 0.1;

// Or -1.
static int pole_axis(const Form *form) {
    for (int a = 1; a < AXES; a++)
        if (form_has_pole(form, a))
            return a;
    return -1;
}

static bool acts_at_pole(const Problem *problem) {
    bool acts = false;
    for (const Placed *cost = problem->costs; cost < problem->costs + problem->cost_count; cost++)
        acts |= place_is_on_axis(problem, &cost->place) && __builtin_popcount(cost->place.fixed) > 1;
    for (const Placed *limit = problem->limits; limit < problem->limits + problem->limit_count; limit++)
        acts |= place_is_on_axis(problem, &limit->place) || !(limit->place.fixed >> problem->radius & 1);
    return acts;
}

bool is_infinite_at_pole(Arena *arena, const Form *form, const Raster *raster, const double *samples) {
    const Problem *problem = form->problem;
    int a = pole_axis(form);
    if (a < 0 || !acts_at_pole(problem))
        return false;
    Raster core = *raster;
    core.weights[a] = COPY(arena, double, raster->weights[a], raster->counts[a]);
    for (int i = 0; i < raster->counts[a]; i++)
        core.weights[a][i] *= raster->at[a][i] < CORE * problem->inputs[problem->radius].high;
    double inside = raster_extent(&core, samples, nullptr).rms,
           all = raster_extent(raster, samples, nullptr).rms;
    return inside * inside > CROWDED_SHARE * all * all;
}

void weigh_by_radius(const Form *form, const Raster *raster, double *samples) {
    int a = pole_axis(form);
    ASSUME(a > 0);
    size_t stride = raster_stride(raster, a);
    for (size_t first = 0; first < raster_size(raster); first += stride)
        vector_scale(stride,
                     raster->at[a][first / stride % raster->counts[a]] /
                         form->problem->inputs[form->problem->radius].high,
                     samples + first);
}
