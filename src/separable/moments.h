// Local averages of a term's residual, as further rows of the loss.
//
// Squares alone price a smooth residual no higher than fine ripple, though only the smooth one moves the
// solution. A network would then rather miss a sharp control than pay for the ripple that following it
// brings. Heavily weighted averages close that way out.
#pragma once

#include "separable/terms.h"

// Σ_k weights[k] × the term's row rows[k].
struct Moment {
    int term, count;
    int *rows;
    double *weights;
};

// Adds averages under coarse hat functions, for each term whose rows fill a grid of one or two axes.
void collocation_add_moments(Arena *arena, Collocation *collocation, double weight);

// Fills the moments' rows, which follow the terms'.
void moments_apply(const Collocation *collocation, double *rows);
// The transpose: folded[terms' rows] is what `rows` comes to with the moments' shared out.
void moments_fold(const Collocation *collocation, const double *rows, double *folded);
