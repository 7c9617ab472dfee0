// A Plan and its points, as the kernels read them.
//
// A task is `lanes` neighbouring points, which one team of threads takes through the plan. Its units are
// lines of `lanes` reals: network after network, row after row as in a Pass, and a line for each channel. Its
// cotangents have the same lines, and then one for each scalar.
#pragma once

#include "formula/table.h"
#include "kernel/instruction.h"
#include "kernel/pass.h"

enum { QUAD = 4 }; // products work on squares of this side

typedef enum { LEAF_COLUMN, LEAF_WEIGHT, LEAF_LINE, LEAF_GIVEN, LEAF_CHANNEL } LeafSource;

typedef struct {
    LeafSource source;
    int index;
} GpuLeaf;

typedef struct {
    int leaf_count, instruction_count, result_count;
    const GpuLeaf *leaves;
    const Instruction *instructions;
    const int *results;
} GpuProgram;

// The result that holds the slope of a formula with respect to a line.
typedef struct {
    int formula, result, line;
} GpuSeed;

typedef struct {
    Activation activation;
    int width, fan_in, offset, first_line;
    bool is_output;
    int source_lines[MAX_LAYER_SOURCES], source_widths[MAX_LAYER_SOURCES]; // the widths are 0 past the last
} GpuLayer;

// What a reverse pass does with the cotangent of each source of a layer, or that it leaves the layer out.
typedef enum : unsigned char { LAYER_SKIPPED, SOURCE_SKIPPED, SOURCE_STARTED, SOURCE_ADDED } Visit;

typedef struct {
    int layer_count, first_line;
    const GpuLayer *layers; // those that are computed
    const Visit *visits;    // [1 + formula][layer][MAX_LAYER_SOURCES], from EVERY_FORMULA on
    int first_count, second_count;
    const SecondChannel *seconds;
    GpuProgram features;
} GpuNetwork;

typedef struct {
    int lanes, rows_at_once; // the latter of a layer, in the team's memory
    int network_count, seed_count, scalar_count, line_count;
    const GpuNetwork *networks;
    const GpuSeed *seeds;
    const int *scalar_weights;
    GpuProgram program;
} GpuPlan;

// Some sites of one part of a block. Point p belongs to site p / group_size.
typedef struct {
    GpuPlan plan;
    size_t site_count, group_size, point_count, column_count;
    const double *points;        // [point][column]
    const double *point_weights; // or null for 1
    void *units, *cotangents;    // [task][line][lane]
    double *results;             // [result][point]
    int part_count, formula_count;
    double *rows; // [formula][row_stride]
    size_t row_stride;
} GpuBatch;

typedef struct {
    int batch, index;
} GpuTask;

// Forward fills units and results. Backward fills cotangents: from the rows, or from 1 for one formula.
typedef struct {
    const GpuBatch *batches;
    const GpuTask *tasks;
    size_t task_count; // shared out among the teams
    const void *weights;
    int formula;
    void *gradients; // [team][weight], or null
    size_t weight_count;
    bool overwrites; // = for +=, where no team has two tasks
} RunTasks;

// rows[formula][site] = Σ over the parts and the group, weight × result. A thread for each row.
typedef struct {
    const GpuBatch *batches;
} SumRows;

// Sets `fault` to 1 if a sum is not finite. A thread for each weight.
typedef struct {
    const void *gradients;
    size_t team_count, weight_count;
    double *sums, *fault;
} SumGradients;

// Where a task's rows start, and how many there are.
typedef struct {
    int first_line, count;
} GpuRows;

// jacobian[i*fan_in + j][site] += Σ over the group and the channels, cotangents[i] × units[j]. With no units,
// the sum of the cotangents' values. A thread for each site and each square of i and j.
typedef struct {
    const GpuBatch *batch;
    GpuRows cotangents, units;
    int channel_count;
    size_t fan_in, stride;
    double *jacobian;
    bool overwrites;
} AddJacobian;

// In a team's memory, rows of `count` reals lie an odd number of quads apart, so that they meet different
// banks.
static inline ON_ANY_DEVICE int whole_quads(int count) {
    return (count + QUAD - 1) / QUAD * QUAD;
}

static inline ON_ANY_DEVICE int staged_stride(int count) {
    return whole_quads(count) | QUAD;
}
