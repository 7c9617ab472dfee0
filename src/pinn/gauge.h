// How large a relation is, and how strongly it answers to each field, when the fields are of given scales.
#pragma once

#include "pinn/scales.h"

// Means over sample points, at which each field is drawn from offset ± size.
typedef struct {
    double mean, magnitude;            // of the relation's value
    double *response;                  // [field]: to a smooth change of size 1
    double own_slope;                  // signed, to a constant change of the relation's own field
    double own_least;                  // the least response to its own field that any one part has
    double own_along[MAX_COORDINATES]; // the share of its own field's response that comes by each coordinate
} Reading;

typedef struct Gauge Gauge;

Gauge *gauge_create(Arena *arena, const Problem *problem, const Relation *relation);
// A formula at each point of a place; or, with `integrate`, its integral there.
Gauge *gauge_create_placed(Arena *arena, const Problem *problem, const Place *place, const Expr *formula,
                           bool integrate);

// The reading holds until the gauge is next read. Without `spread`, each field stands at its offset.
Reading gauge_read(Gauge *gauge, const Scale *scales, const double *unknowns, bool spread);

// How far the relation moves when every field moves by its size.
double reading_reach(const Problem *problem, const Reading *reading, const Scale *scales);
