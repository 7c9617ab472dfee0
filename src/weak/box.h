// A control's bounds. No smooth field has the kinks of a bounded control, so that has a free value u at each
// node. The equations feel its projection v on the basis, and the rest, u - v, pays the control's price a.
// Then
//     u = clip(w)
// for a field w in the basis, which is what the network keeps. Newton's method eliminates u and w.
#pragma once

#include "weak/barrier.h"
#include "weak/space.h"

typedef struct Box Box;

// `weights` must last: it holds v. With `is_added`, the price is not the cost's own, and v pays it here too.
Box *box_create(Arena *arena, const Space *space, int field, double price, bool is_added,
                const double *weights, double height);

// One for each bound.
const Barrier *box_barriers(const Box *box, int *count);

// Adds to the control's block of matrix[control][control]. These three follow the barriers' steps of the same
// kind.
bool box_stiffen(Box *box, double *matrix);
void box_aim(Box *box, double *gradient);
// Returns the RMS of u's step.
double box_follow(Box *box, const double *step);

void box_move(Box *box, double part);

// Puts w in place of v.
void box_write_unclipped(const Box *box, double *weights);
