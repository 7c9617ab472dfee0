// Limits, bounds and targets at all their points, as a primal-dual interior-point method sees them.
//
// Each is  g + slack = 0  with a dual ν; a target has no slack, and for the others  slack × ν = μ.  Newton's
// equations are regularized to  g + slack + dg + d slack = softness × dν,  which keeps them solvable when
// constraints repeat or conflict, and moves no solution.
#pragma once

#include "grid/scales.h"

typedef struct {
    const Piece *piece;
    size_t first, count; // in the arrays below
    double scale, softness, least_softness;
    double *partials; // [jet][count]
    double give;      // by which it is relaxed
} ConstraintSet;

typedef struct {
    const Grid *grid;
    double cost_scale;
    int set_count;
    ConstraintSet *sets;
    size_t count;
    double inequality_weight;
    double *weights, *values, *slacks, *duals;
    double *aims; // what slack × ν should become
    double *slack_steps, *dual_steps, *work;
} Constraints;

// Starts each inequality at least `margin` scales inside. A softness of 1 lets a constraint give way by its
// scale for the scale of the cost.
Constraints *constraints_create(Arena *arena, const Grid *grid, const GridScales *scales,
                                const double *values, double margin, double softness);
// Relaxes by `give` scales each limit that the start lies on, such as T >= 0 from T = 0. The polynomials
// ripple about such a limit, and controls that act from afar would be spent on flattening them.
void constraints_relax_touching(Constraints *constraints, double give, const double *values);
void constraints_evaluate(Constraints *constraints, const double *values);

// Softens each broken limit or target so that a step can multiply its duals only so much. If it cannot be
// met, they then grow steadily while the values settle where it is broken least.
void constraints_soften(Constraints *constraints);

// dν per unit of dg.
double constraint_stiffness(const Constraints *constraints, const ConstraintSet *set, size_t index);

// Adds Σ weight × ν × ∇g to a gradient: with the present duals, or with those after a step that leaves g
// alone.
void constraints_add_pull(Constraints *constraints, bool stepped, double *gradient);
// Sets the steps of the slacks and duals from that of the values, and returns the length at which one reaches
// zero.
double constraints_follow(Constraints *constraints, const double *change);
// A length of at least `safe` at which few slacks and duals cross zero.
double constraints_bold_length(const Constraints *constraints, double safe);
// The mean of slack × ν after so much of the step.
double constraints_gap(const Constraints *constraints, double length);
// Aims at μ, less `share` of the product of the present steps (Mehrotra's correction).
void constraints_aim(Constraints *constraints, double mu, double share);
// The barrier and the penalty on g + slack after so much of the step, with g as last evaluated.
double constraints_merit(const Constraints *constraints, double mu, double length);
void constraints_move(Constraints *constraints, double length);

// Instead of moving them: with no barrier, makes each inequality either an equation or absent. One that was
// an equation stays so while its dual is positive; another becomes one within `margin` scales of being
// broken.
void constraints_choose_active(Constraints *constraints, double margin, double length);

// The constraint that is broken most for its scale.
typedef struct {
    const Term *term;
    double rms, peak, scale;
    double size; // rms/scale
} Breach;

Breach constraints_breach(const Constraints *constraints);
