// Tasks through a plan and back. What each kernel does is in cuda/network_arguments.h.
#pragma once

#include "cuda/module/layers.h"

typedef struct {
    const GpuBatch *batch;
    int lanes;
    size_t first_point;
    Real *units, *cotangents;
} Task;

INLINE Task task_at(const RunTasks *given, size_t index) {
    GpuTask found = given->tasks[index];
    const GpuBatch *batch = &given->batches[found.batch];
    size_t first = (size_t)found.index * batch->plan.lanes, start = first * batch->plan.line_count;
    Task task = {batch, batch->plan.lanes, first, (Real *)batch->units + start,
                 (Real *)batch->cotangents + start};
    return task;
}

INLINE double point_weight(const GpuBatch *batch, size_t point) {
    return batch->point_weights ? batch->point_weights[point] : 1;
}

// Lanes past the last point repeat it.
INLINE double leaf_value(Task task, const Real *weights, GpuLeaf leaf, int lane) {
    size_t point = task.first_point + lane, last = task.batch->point_count - 1;
    switch (leaf.source) {
    case LEAF_COLUMN:
        return task.batch->points[(point < last ? point : last) * task.batch->column_count + leaf.index];
    case LEAF_WEIGHT: return weights[leaf.index];
    default: return task.units[leaf.index * task.lanes + lane];
    }
}

// Leaves its registers in the team's memory, as [register][lane].
INLINE const double *run_program(Task task, const Real *weights, GpuProgram program) {
    double *registers = (double *)team_memory();
    EACH(item, program.leaf_count * task.lanes)
    registers[item] = leaf_value(task, weights, program.leaves[item / task.lanes], item % task.lanes);
    meet();
    EACH(lane, task.lanes)
    run_instructions(program.instructions, program.instruction_count, registers + lane, task.lanes);
    meet();
    return registers;
}

INLINE void network_forward(Task task, const GpuNetwork *network, const Real *weights) {
    const double *registers = run_program(task, weights, network->features);
    EACH(item, network->features.result_count * task.lanes)
    task.units[network->first_line * task.lanes + item] =
        (Real)registers[network->features.results[item / task.lanes] * task.lanes + item % task.lanes];
    meet();
    for (int l = 0; l < network->layer_count; l++) {
        Stage stage = stage_for(&task.batch->plan, network, l, task.units, task.cotangents);
        layer_forward(&stage, weights);
    }
}

TEAM_KERNEL(forward, RunTasks, run_tasks) {
    Task task = task_at(given, team);
    const GpuBatch *batch = task.batch;
    const Real *weights = (const Real *)given->weights;
    for (int n = 0; n < batch->plan.network_count; n++)
        network_forward(task, &batch->plan.networks[n], weights);
    GpuProgram program = batch->plan.program;
    const double *registers = run_program(task, weights, program);
    EACH(item, program.result_count * task.lanes) {
        size_t result = item / task.lanes, lane = item % task.lanes;
        if (task.first_point + lane < batch->point_count)
            batch->results[result * batch->point_count + task.first_point + lane] =
                registers[(size_t)program.results[result] * task.lanes + lane];
    }
}

INLINE void clear_seeds(Task task) {
    const GpuPlan *plan = &task.batch->plan;
    for (const GpuNetwork *network = plan->networks; network < plan->networks + plan->network_count;
         network++)
        for (const GpuLayer *layer = network->layers; layer < network->layers + network->layer_count;
             layer++) {
            int lines =
                layer->is_output ? layer->width * (1 + network->first_count + network->second_count) : 0;
            EACH(item, lines * task.lanes)
            task.cotangents[layer->first_line * task.lanes + item] = 0;
        }
    EACH(item, plan->scalar_count * task.lanes)
    task.cotangents[(plan->line_count - plan->scalar_count) * task.lanes + item] = 0;
}

// cotangent += row × weight × slope. The seeds of one line lie together, and the first's thread takes them
// all.
INLINE void add_seeds(Task task, int formula) {
    const GpuBatch *batch = task.batch;
    const GpuSeed *seeds = batch->plan.seeds;
    int count = batch->plan.seed_count;
    EACH(item, count * task.lanes) {
        int first = item / task.lanes, lane = item % task.lanes, line = seeds[first].line;
        size_t point = task.first_point + lane;
        if (point >= batch->point_count || (first && seeds[first - 1].line == line))
            continue;
        double sum = 0;
        for (const GpuSeed *seed = seeds + first; seed < seeds + count && seed->line == line; seed++)
            if (formula < 0 || seed->formula == formula)
                sum +=
                    batch->results[seed->result * batch->point_count + point] *
                    (formula < 0 ? batch->rows[seed->formula * batch->row_stride + point / batch->group_size]
                                 : 1);
        task.cotangents[line * task.lanes + lane] = (Real)(sum * point_weight(batch, point));
    }
}

INLINE void task_backward(Task task, const RunTasks *given, Real *gradient) {
    const GpuPlan *plan = &task.batch->plan;
    clear_seeds(task);
    meet();
    add_seeds(task, given->formula);
    meet();
    EACH(k, gradient ? plan->scalar_count : 0) {
        Real sum = given->overwrites ? 0 : gradient[plan->scalar_weights[k]];
        for (int lane = 0; lane < task.lanes; lane++)
            sum += task.cotangents[(plan->line_count - plan->scalar_count + k) * task.lanes + lane];
        gradient[plan->scalar_weights[k]] = sum;
    }
    for (const GpuNetwork *network = plan->networks; network < plan->networks + plan->network_count;
         network++)
        for (int l = network->layer_count - 1; l >= 0; l--) {
            const Visit *visits =
                network->visits +
                (size_t)((1 + given->formula) * network->layer_count + l) * MAX_LAYER_SOURCES;
            if (*visits == LAYER_SKIPPED)
                continue;
            Stage stage = stage_for(plan, network, l, task.units, task.cotangents);
            layer_backward(&stage, visits, (const Real *)given->weights, gradient, given->overwrites);
        }
}

TEAM_KERNEL(backward, RunTasks, run_tasks) {
    Real *gradient = given->gradients ? (Real *)given->gradients + team * given->weight_count : nullptr;
    for (size_t index = team; index < given->task_count; index += team_count)
        task_backward(task_at(given, index), given, gradient);
}

KERNEL(sum_gradients, SumGradients, sum_gradients) {
    const Real *gradient = (const Real *)given->gradients + thread;
    double sum = 0;
    for (size_t team = 0; team < given->team_count; team++)
        sum += gradient[team * given->weight_count];
    given->sums[thread] = sum;
    if (!isfinite((Real)sum))
        raise_flag(given->fault);
}

// The value of row `first + i` of one point, or of the last row where there are no more.
INLINE Quad read_rows(const Real *lines, GpuRows rows, int first, int row_size) {
    Quad quad;
    UNROLLED
    for (int i = 0; i < QUAD; i++)
        quad.at[i] = lines[(size_t)(first + i < rows.count ? first + i : rows.count - 1) * row_size];
    return quad;
}

INLINE void add_point_products(const AddJacobian *given, size_t point, int i, int j,
                               double sums[QUAD][QUAD]) {
    const GpuBatch *batch = given->batch;
    int lanes = batch->plan.lanes, row_size = given->channel_count * lanes;
    size_t start = point / lanes * lanes * batch->plan.line_count + point % lanes;
    const Real *left = (const Real *)batch->cotangents + start + (size_t)given->cotangents.first_line * lanes;
    const Real *right = (const Real *)batch->units + start + (size_t)given->units.first_line * lanes;
    for (int column = 0; column < (given->units.count ? row_size : 1); column += lanes) {
        Quad a = read_rows(left + column, given->cotangents, i, row_size), ones = {{1, 1, 1, 1}};
        Quad b = given->units.count ? read_rows(right + column, given->units, j, row_size) : ones;
        UNROLLED
        for (int row = 0; row < QUAD; row++) {
            UNROLLED
            for (int k = 0; k < QUAD; k++)
                sums[row][k] += (double)a.at[row] * b.at[k];
        }
    }
}

KERNEL(add_jacobian, AddJacobian, add_jacobian) {
    const GpuBatch *batch = given->batch;
    int width = given->units.count ? given->units.count : 1, across = whole_quads(width) / QUAD;
    size_t site = thread % batch->site_count;
    int square = (int)(thread / batch->site_count), i = square / across * QUAD, j = square % across * QUAD;
    double sums[QUAD][QUAD] = {};
    for (size_t point = site * batch->group_size; point < (site + 1) * batch->group_size; point++)
        add_point_products(given, point, i, j, sums);
    UNROLLED
    for (int row = 0; row < QUAD; row++) {
        UNROLLED
        for (int k = 0; k < QUAD; k++)
            if (i + row < given->cotangents.count && j + k < width) {
                double *to = given->jacobian + ((i + row) * given->fan_in + j + k) * given->stride + site;
                *to = given->overwrites ? sums[row][k] : *to + sums[row][k];
            }
    }
}

#if REAL_BYTES == 8
KERNEL(sum_rows, SumRows, sum_rows) {
    const GpuBatch *parts = given->batches;
    for (; thread >= parts->site_count * parts->formula_count; parts += parts->part_count)
        thread -= parts->site_count * parts->formula_count;
    size_t formula = thread / parts->site_count, site = thread % parts->site_count;
    double sum = 0;
    for (const GpuBatch *batch = parts; batch < parts + parts->part_count; batch++)
        for (size_t p = site * batch->group_size; p < (site + 1) * batch->group_size; p++)
            sum += point_weight(batch, p) * batch->results[formula * batch->point_count + p];
    parts->rows[formula * parts->row_stride + site] = sum;
}
#endif
