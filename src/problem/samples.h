// Formulas tried at points spread through a place.
#pragma once

#include "problem/problem.h"

enum { SAMPLE_COUNT = 64 };

// A point inside a place. Unknowns take their guesses, and fields arbitrary positive values.
typedef struct {
    const Problem *problem;
    int index;
    double inputs[MAX_INPUTS];
} Sample;

typedef struct {
    double least, most; // NaN if any value is
} Span;

// `place` may be null for the whole domain.
void sample_place(Sample *sample, const Problem *problem, const Place *place, int index);
double sample_value(Sample *sample, const Expr *e);
Span sampled_span(const Problem *problem, const Expr *e, const Place *place);
