#include "output/samples.h"

#include <math.h>

static const double *even_nodes(Arena *arena, const Input *input, int count) {
    double *nodes = NEW(arena, double, count);
    for (int i = 0; i < count - 1; i++)
        nodes[i] = input->low + (input->high - input->low) * i / (count - 1);
    nodes[count - 1] = count == 1 ? input_middle(input) : input->high;
    return nodes;
}

Samples *samples_create(Arena *arena, const Problem *problem, const int *node_counts) {
    Samples *samples = NEW(arena, Samples, 1);
    samples->input_count = problem->input_count;
    samples->point_count = 1;
    for (int i = problem->input_count - 1; i >= 0; i--) {
        samples->node_counts[i] = i < problem->coordinate_count && node_counts[i] ? node_counts[i] : 1;
        samples->nodes[i] = even_nodes(arena, &problem->inputs[i], samples->node_counts[i]);
        samples->strides[i] = samples->point_count;
        samples->point_count *= samples->node_counts[i];
    }
    return samples;
}

double *samples_evaluate(Arena *arena, const Samples *samples, const Model *model, int first, int count,
                         int threads) {
    double *values = NEW(arena, double, samples->point_count *count);
    Arena *scratch = arena_create(arena);
    evaluator_run_grid(evaluator_create(scratch, model, model->outputs + first, count, threads),
                       samples->nodes, samples->node_counts, values);
    arena_free(scratch);
    return values;
}

int space_coordinates(const Problem *problem, uint32_t among, int most, int *coordinates) {
    int count = 0;
    for (int c = 0; c < problem->coordinate_count && count < most; c++)
        if (c != problem->time && among >> c & 1)
            coordinates[count++] = c;
    return count;
}

// The additive recurrence on the square roots of primes: even in any number of dimensions.
double *scattered_points(Arena *arena, const Problem *problem, int count) {
    double *points = NEW(arena, double, (size_t)count * problem->input_count);
    int prime = 1;
    for (int i = 0; i < problem->input_count; i++) {
        for (int divisor = prime++; divisor > 1; divisor--)
            if (prime % divisor == 0)
                divisor = ++prime;
        const Input *input = &problem->inputs[i];
        for (int p = 0; p < count; p++)
            points[(size_t)p * problem->input_count + i] =
                input->low + (input->high - input->low) * fmod(0.5 + p * sqrt(prime), 1);
    }
    return points;
}
