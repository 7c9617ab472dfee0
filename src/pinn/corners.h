// Corners at which two conditions of one field may disagree, so that its derivatives are unbounded there.
#pragma once

#include "base/run.h"
#include "pinn/ansatz.h"

// A formula of the coordinates that is 1 far from the field's corners and falls to 0 at them. Without it the
// residual's square has no finite integral there, and training would spend every unit on a speck of the
// domain. Also plans sharp units for the field at those corners.
const Expr *corner_weight(Arena *arena, const System *system, const Ansatz *ansatz, int field,
                          const Scale *scales, const double *unknowns);

// Where a wall and the start, or two walls of a steady problem, give a state different values: the step that
// diffuses from there, as a formula of the inputs. The network learns only what is left. Zero if there is no
// such corner.
const Expr *corner_solution(Arena *arena, const System *system, int state, const Scale *scales,
                            const double *unknowns);

// Tells the user of each corner at which the states' data do disagree.
void corners_report(Arena *arena, const System *system, const Scale *scales, const double *unknowns,
                    Run *run);
