// Near its set-point a plant moves by a hundredth of its range, and its sensors say nearly the same. So the
// fixed layer looks twice along principal components: those of the settled states, whitened, where it
// saturates far from them; and those of all states, where it does not.
#include "feedback/q_network.h"

#include <cblas.h>
#include <string.h>

#include "surrogate/layers.h"

enum { WIDTH = 64, MOST_FINE = 10, MOST_COARSE = 6 };
// Against the change in one period. Finer detail than this is not magnified: it would be noise on a real
// plant.
constexpr double FINEST_DETAIL = 0.05;
// In standard deviations: where the fixed units bend.
constexpr double FINE_RANGE = 3;
constexpr double COARSE_RANGE = 4;
constexpr double FIRST_WEIGHT = 1.5;
constexpr double FIRST_BIAS = 0.2;

// The settled mean is the origin. A state's readings share the gain, so that profiles keep their shape.
static void find_scaling(Arena *arena, const Problem *problem, const Survey *survey, double *centres,
                         double *gains) {
    int size = observation_size(problem), remembered = size - parameter_count(problem),
        sensors = problem->feedback->sensor_count;
    double variances[MOST_FIELDS] = {0};
    memcpy(centres, components_find(arena, survey->settled).mean, size * sizeof(double));
    for (int v = 0; v < survey->visited.count; v++)
        for (int r = 0; r < reading_count(problem); r++)
            variances[r / sensors] +=
                pow(rows_at(survey->visited, v)[r] - centres[r], 2) / (survey->visited.count * sensors);
    for (int i = 0; i < remembered; i++) {
        double variance = variances[i % reading_count(problem) / sensors];
        gains[i] = variance > 0 ? 1 / sqrt(variance * sensors * problem->feedback->history) : 0;
    }
    for (int i = remembered; i < size; i++) {
        const Input *parameter = &problem->inputs[problem->coordinate_count + i - remembered];
        gains[i] = sqrt(12) / (parameter->high - parameter->low);
    }
}

static Rows scaled(Arena *arena, Rows observations, const double *centres, const double *gains) {
    Rows features = rows_create(arena, observations.count, observations.width);
    for (int s = 0; s < features.count; s++)
        for (int i = 0; i < features.width; i++)
            rows_at(features, s)[i] = (rows_at(observations, s)[i] - centres[i]) * gains[i];
    return features;
}

// The RMS length of the change from one settled period to the next.
static double usual_change(Rows settled, int per_episode) {
    double sum = 0;
    for (int s = 0; s < settled.count; s++)
        for (int i = 0; i < settled.width && s % per_episode; i++)
            sum += pow(rows_at(settled, s)[i] - rows_at(settled, s - 1)[i], 2);
    return sqrt(sum / fmax(settled.count, 1)) + 1e-6;
}

static void add_units(Rows *map, const Components *components, int count, double least_spread, double range) {
    for (int c = 0; c < count; c++)
        cblas_daxpy(components->directions.width, 1 / (range * hypot(components->spreads[c], least_spread)),
                    rows_at(components->directions, c), 1, rows_at(*map, map->count++), 1);
}

Model *q_network_create(Arena *arena, const Task *task, const Survey *survey, Random *random) {
    const Problem *problem = task->problem;
    int size = observation_size(problem);
    double centres[MAX_INPUTS] = {0}, gains[MAX_INPUTS] = {0};
    find_scaling(arena, problem, survey, centres, gains);
    Rows settled = scaled(arena, survey->settled, centres, gains),
         map = rows_create(arena, MOST_FINE + MOST_COARSE, size + 1);
    Components fine = components_find(arena, settled);
    Components coarse = components_find(arena, scaled(arena, survey->visited, centres, gains));
    double finest = FINEST_DETAIL * usual_change(settled, (survey->episode_length + 1) / 2);
    double broad = 0.2 * coarse.spreads[0] + finest;
    map.count = 0;
    add_units(&map, &fine, components_above(&fine, finest / 4, MOST_FINE), finest, FINE_RANGE);
    add_units(&map, &coarse, components_above(&coarse, broad / 10, MOST_COARSE), broad, COARSE_RANGE);

    Model *model = model_create(arena, problem->pool, size);
    add_scaled_network(model, 0, centres, gains, size);
    add_map_layer(model, (Layer){.activation = ACTIVATION_TANH}, map);
    add_random_layer(model, (Layer){.width = WIDTH, .activation = ACTIVATION_RELU}, random);
    const Layer *first = &model->networks[0].layers[1];
    for (int w = 0; w < WIDTH * (first->fan_in + 1); w++) // its kinks are spread through the range of tanh
        model->weights[first->offset + w] =
            random_normal(random) *
            (w < WIDTH * first->fan_in ? FIRST_WEIGHT / sqrt(first->fan_in) : FIRST_BIAS);
    add_random_layer(model, (Layer){.width = WIDTH, .activation = ACTIVATION_RELU}, random);
    model_add_layer(model, (Layer){.width = task->actions.count + 1, .is_output = true});
    return model;
}
