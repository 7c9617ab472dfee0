// A task through one layer and back. The equations are those of kernel/simd/layers.h, with the bias as the
// weight of one more input, which is 1 in the value channel.
#pragma once

#include "cuda/module/products.h"
#include "kernel/activation.h"

// One task at one layer. The matrices are in the team's memory, and are padded with zeros to whole quads.
typedef struct {
    GpuLayer layer;
    Pass pass;
    int lanes, columns, stride;     // a row has a line for each channel
    int depth, weight_stride;       // the inputs, with the bias's
    int first_row, rows, most_rows; // the part of the layer that is held
    Real *inputs, *weights, *own, *own_units;
    Real *units, *cotangents; // the task's, outside the team's memory
} Stage;

INLINE Stage stage_for(const GpuPlan *plan, const GpuNetwork *network, int l, Real *units, Real *cotangents) {
    Stage stage = {};
    stage.layer = network->layers[l];
    stage.pass.first_count = network->first_count;
    stage.pass.second_count = network->second_count;
    stage.pass.seconds = network->seconds;
    stage.lanes = plan->lanes;
    stage.columns = (1 + network->first_count + network->second_count) * stage.lanes;
    stage.stride = staged_stride(stage.columns);
    stage.depth = whole_quads(stage.layer.fan_in + 1);
    stage.weight_stride = staged_stride(stage.depth);
    stage.most_rows = whole_quads(stage.layer.width) < plan->rows_at_once ? whole_quads(stage.layer.width)
                                                                          : plan->rows_at_once;
    stage.inputs = (Real *)team_memory();
    stage.weights = stage.inputs + stage.depth * stage.stride;
    stage.own = stage.weights + stage.most_rows * stage.weight_stride;
    stage.own_units = stage.own + stage.most_rows * stage.stride;
    stage.units = units;
    stage.cotangents = cotangents;
    return stage;
}

INLINE bool next_rows(Stage *stage) {
    stage->first_row += stage->rows;
    int left = stage->layer.width - stage->first_row;
    stage->rows = left < stage->most_rows ? left : stage->most_rows;
    return left > 0;
}

// Where the rows that are held start among a task's lines.
INLINE int own_start(const Stage *stage) {
    return stage->layer.first_line * stage->lanes + stage->first_row * stage->columns;
}

INLINE void fetch_rows(const Stage *stage, const Real *from, int count, Real *to) {
    int quads = stage->columns / QUAD;
    EACH(item, count * quads)
    fetch_quad(to + item / quads * stage->stride + item % quads * QUAD, from + item * QUAD);
}

INLINE void fetch_inputs(const Stage *stage) {
    Real *to = stage->inputs;
    UNROLLED
    for (int s = 0; s < MAX_LAYER_SOURCES; s++) {
        fetch_rows(stage, stage->units + stage->layer.source_lines[s] * stage->lanes,
                   stage->layer.source_widths[s], to);
        to += stage->layer.source_widths[s] * stage->stride;
    }
    EACH_ENTRY(row, stage->depth - stage->layer.fan_in, column, stage->columns)
    to[row * stage->stride + column] = row == 0 && column < stage->lanes;
}

// Of weight (i, k) of the rows that are held.
INLINE int weight_index(const Stage *stage, int i, int k) {
    const GpuLayer *layer = &stage->layer;
    int row = stage->first_row + i;
    return layer->offset + (k < layer->fan_in ? row * layer->fan_in + k : layer->width * layer->fan_in + row);
}

INLINE void fetch_weights(const Stage *stage, const Real *weights) {
    EACH_ENTRY(i, whole_quads(stage->rows), k, stage->depth) {
        Real *to = stage->weights + i * stage->weight_stride + k;
        if (i < stage->rows && k <= stage->layer.fan_in)
            FETCH(to, weights + weight_index(stage, i, k), sizeof(Real));
        else
            *to = 0;
    }
}

// Z = W X
INLINE void multiply_forward(const Stage *stage) {
    int quads = stage->columns / QUAD;
    EACH(item, whole_quads(stage->rows) / QUAD * quads) {
        int i = item / quads * QUAD, column = item % quads * QUAD;
        Operand left = {stage->weights + i * stage->weight_stride, stage->weight_stride, QUAD, false};
        Operand right = {stage->inputs + column, stage->stride, QUAD * stage->stride, false};
        Square sums = multiply_squares(left, right, stage->depth);
        UNROLLED
        for (int row = 0; row < QUAD; row++)
            *(Quad *)(stage->own + (i + row) * stage->stride + column) = sums.rows[row];
    }
}

INLINE void layer_forward(Stage *stage, const Real *weights) {
    fetch_inputs(stage);
    while (next_rows(stage)) {
        fetch_weights(stage, weights);
        meet();
        multiply_forward(stage);
        meet();
        EACH(item, stage->rows * stage->lanes) {
            int i = item / stage->lanes, lane = item % stage->lanes;
            Real *unit = stage->own + i * stage->stride + lane;
            *unit = activation_value(stage->layer.activation, *unit);
            if (stage->layer.activation != ACTIVATION_LINEAR)
                activate_derivatives(stage->layer.activation, &stage->pass, unit, stage->lanes);
            for (int column = 0; column < stage->columns; column += stage->lanes)
                stage->units[own_start(stage) + i * stage->columns + column + lane] = unit[column];
        }
        meet();
    }
}

// W̄ += Z̄ Xᵀ. A square's inputs are spread out, so that neighbouring threads meet neighbouring weights.
INLINE void add_gradient(const Stage *stage, int item, Real *gradient, bool overwrites) {
    int spread = stage->depth / QUAD, i = item / spread * QUAD, k = item % spread;
    Operand left = {stage->own + i * stage->stride, stage->stride, QUAD, false};
    Operand right = {stage->inputs + k * stage->stride, spread * stage->stride, QUAD, true};
    Square sums = multiply_squares(left, right, stage->columns);
    UNROLLED
    for (int row = 0; row < QUAD; row++) {
        UNROLLED
        for (int j = 0; j < QUAD; j++)
            if (i + row < stage->rows && k + j * spread <= stage->layer.fan_in) {
                Real *to = gradient + weight_index(stage, i + row, k + j * spread);
                *to = overwrites ? sums.rows[row].at[j] : *to + sums.rows[row].at[j];
            }
    }
}

INLINE void add_to_source(const Stage *stage, const Visit *visits, int k, int column, Quad sum) {
    UNROLLED
    for (int s = 0; s < MAX_LAYER_SOURCES; s++) {
        if (k >= 0 && k < stage->layer.source_widths[s] && visits[s] != SOURCE_SKIPPED) {
            Quad *to = (Quad *)(stage->cotangents + stage->layer.source_lines[s] * stage->lanes +
                                k * stage->columns + column);
            if (visits[s] == SOURCE_ADDED || stage->first_row) {
                Quad before = *to;
                UNROLLED
                for (int j = 0; j < QUAD; j++)
                    sum.at[j] += before.at[j];
            }
            *to = sum;
        }
        k -= stage->layer.source_widths[s];
    }
}

// X̄ += Wᵀ Z̄
INLINE void pass_back(const Stage *stage, int item, const Visit *visits) {
    int quads = stage->columns / QUAD, k = item / quads * QUAD, column = item % quads * QUAD;
    Operand left = {stage->weights + k, stage->weight_stride, QUAD * stage->weight_stride, true};
    Operand right = {stage->own + column, stage->stride, QUAD * stage->stride, false};
    Square sums = multiply_squares(left, right, whole_quads(stage->rows));
    UNROLLED
    for (int row = 0; row < QUAD; row++)
        add_to_source(stage, visits, k + row, column, sums.rows[row]);
}

// Ā becomes Z̄. Without a gradient, Z̄ is left in the cotangents for the Jacobian.
INLINE void activate_back(const Stage *stage, bool keeps) {
    EACH(item, stage->rows * stage->lanes) {
        int i = item / stage->lanes, lane = item % stage->lanes, start = i * stage->stride + lane;
        activate_backward(stage->layer.activation, &stage->pass, stage->own_units + start, stage->own + start,
                          stage->lanes);
        for (int column = 0; keeps && column < stage->columns; column += stage->lanes)
            stage->cotangents[own_start(stage) + i * stage->columns + column + lane] =
                stage->own[start + column];
    }
}

INLINE void layer_backward(Stage *stage, const Visit *all_visits, const Real *weights, Real *gradient,
                           bool overwrites) {
    Visit visits[MAX_LAYER_SOURCES];
    bool passes_back = false, is_linear = stage->layer.activation == ACTIVATION_LINEAR;
    UNROLLED
    for (int s = 0; s < MAX_LAYER_SOURCES; s++) {
        visits[s] = all_visits[s];
        passes_back |= visits[s] != SOURCE_SKIPPED;
    }
    if (gradient)
        fetch_inputs(stage);
    while (next_rows(stage)) {
        int padded = whole_quads(stage->rows);
        fetch_rows(stage, stage->cotangents + own_start(stage), stage->rows, stage->own);
        EACH_ENTRY(row, padded - stage->rows, column, stage->columns)
        stage->own[(stage->rows + row) * stage->stride + column] = 0;
        if (!is_linear)
            fetch_rows(stage, stage->units + own_start(stage), stage->rows, stage->own_units);
        if (passes_back)
            fetch_weights(stage, weights);
        meet();
        if (!is_linear) {
            activate_back(stage, !gradient);
            meet();
        }
        int back_items = passes_back ? whole_quads(stage->layer.fan_in) / QUAD * stage->columns / QUAD : 0;
        int gradient_items = gradient ? padded / QUAD * stage->depth / QUAD : 0;
        EACH(item, back_items + gradient_items) {
            if (item < back_items)
                pass_back(stage, item, visits);
            else
                add_gradient(stage, item - back_items, gradient, overwrites);
        }
        meet();
    }
}
