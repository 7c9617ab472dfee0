// A formula of a space's fields at the points of a place, with its first and second derivatives by them.
#pragma once

#include "weak/space.h"

typedef enum {
    WEAK_SUM,      // its mean over the place is a term of the Lagrangian
    WEAK_LIMIT,    // it is at most 0 at every point
    WEAK_EQUALITY, // it is 0 at every point
} WeakKind;

// Scalar d in the formula is the width of the point's cell, as a part of axis d.
typedef struct {
    WeakKind kind;
    const Expr *formula;
    uint32_t fixed;
    double at[WEAK_AXES]; // positions
    int side;             // which segment a point on a cut belongs to
    uint32_t poles;       // those of `fixed` that are at a pole, at their low end
} WeakTerm;

// What a quadratic form has between two channels, at each point.
typedef struct {
    int channels[2];
    const double *formula; // its second derivative, or null for none
    double *weighted;      // for the caller to set
} Bend;

typedef struct {
    const WeakTerm *term;
    const Space *space;
    Patch patch;
    size_t count;
    double *weights; // [point]
    int channel_count, bend_count;
    const Expr **leaves; // [channel]
    Channel *channels;
    double *values;    // [point]
    double **slopes;   // [channel][point]
    Bend *bends;       // for a constraint, every pair of channels
    bool is_curved;    // in the states and controls
    bool is_nonlinear; // more than a quadratic sum or a linear constraint
    double **readings; // [channel][point]
    double *work;
    const Program *program;
    double *registers;
    double **results;
} Integrand;

Integrand integrand_create(Arena *arena, ExprPool *pool, const Space *space, const WeakTerm *term);

// Sets values, slopes and the bends' formulas. False if a value is not finite.
bool integrand_evaluate(const Integrand *integrand, const double *weights);

// gradient += Σ_points factors × the formula's gradient by the weights.
void integrand_add_gradient(const Integrand *integrand, const double *factors, double *gradient);

// How the formula changes along `step`, to first order.
void integrand_change(const Integrand *integrand, const double *step, double *changes);
