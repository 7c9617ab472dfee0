// Formulas over a separable network, and the points at which they are read.
#pragma once

#include "kernel/program.h"
#include "separable/network.h"

// A formula of inputs, scalars and the network's fields, read at the row's point with the inputs in `fixed`
// put at `at`, and integrated over those in `integrated`.
typedef struct {
    uint32_t fixed, integrated;
    double at[MAX_AXES];
    int side;               // which segment a point on a cut belongs to
    const Expr *factor;     // null, or a formula of the inputs, read where the term's first part is
    const Program *program; // the formula, then its derivative by each of `channels`
    const Program *given;   // the leaves of `program` that are not fields, in order
    int channel_count;
    int *channels; // the registers of the leaves that are fields
} TermPart;

// One row for each sampled value of the inputs in `over`: the sum of the parts.
typedef struct {
    const char *name;
    int owner; // the field that grows when these rows stay large
    uint32_t over;
    double weight; // of each row
    int part_count;
    TermPart *parts;
    // If `points` is set, the rows are at points[point][input], and targets[point] is taken off each.
    int point_count;
    const double *points, *targets;
    double ripple_relief; // its rows weigh 1 + this times less than its moments do
} Term;

// Compiles `formula` into `part`. Without `trained`, it can be read but gives no Jacobian.
void term_part_compile(Arena *arena, ExprPool *pool, TermPart *part, const Expr *formula, bool trained);

typedef struct {
    double at;
    int segment;
    double weight; // of the quadrature over 0..1
} Node;

// The quadrature's nodes come first, in order; ends, inner lines and given points follow.
typedef struct {
    int quadrature_count, count;
    Node *nodes;
} AxisNodes;

// The points of one part: `group` consecutive ones for each row.
typedef struct {
    const TermPart *part;
    int group;
    int *nodes;      // [point][axis]
    double *weights; // [point]
} PartPoints;

typedef struct {
    const Term *term;
    int row_count;
    size_t first_row;
    double *shares; // [row]: its part of the term's volume
    PartPoints *parts;
} TermPoints;

typedef struct Moment Moment;

// Every point lies on the tensor grid of the axes' nodes, so that each factor is evaluated once a node.
typedef struct {
    int axis_count, term_count;
    AxisNodes *axes;
    TermPoints *terms;
    size_t row_count; // the terms' rows, then one for each moment
    int moment_count;
    Moment *moments;
} Collocation;

typedef struct {
    // A term takes the whole tensor grid of its inputs, or a low-discrepancy part of it if that is more rows.
    int most_rows;
    // Rows are scaled by the root of their share, so that their squares sum to the term's mean square.
    bool as_loss;
    uint64_t seed;
} Sampling;

// Takes over `axes`, which need only their quadrature nodes.
Collocation *collocation_create(Arena *arena, const Separable *network, AxisNodes *axes, const Term *terms,
                                int term_count, Sampling sampling);
