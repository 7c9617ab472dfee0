// Newton's equations for a stationary point of a Lagrangian that is linear in its multipliers:
//     [H Jᵀ] [step of states and controls]     [gradient by them       ]
//     [J 0 ] [step of multipliers        ] = - [gradient by multipliers],     J = [A B].
// The states are eliminated by A, which leaves ZᵀHZ on the controls alone, with Z = [-A⁻¹B; I].
#pragma once

#include "weak/integrand.h"

typedef struct Newton Newton;

// H and J are the integrands' weighted bends.
Newton *newton_create(Arena *arena, const Space *space, const Integrand *integrands, int integrand_count);

// Returns ZᵀHZ above its diagonal, for the caller to add to; or null if the equations do not fix the states.
// Reads only the gradient by the multipliers. Without `renews`, the last J serves again.
double *newton_reduce(Newton *newton, const double *gradient, bool renews);
// Where the matrix is not positive it is made so, which turns the step away from a saddle.
bool newton_factor(Newton *newton);

// The step of the states and controls, for any gradient by them.
void newton_solve(Newton *newton, const double *gradient, double *step);
// Adds that of the multipliers.
void newton_complete(Newton *newton, const double *gradient, double *step);

// Of the matrices.
double newton_bytes(const Space *space);
// About the seconds that the next reduction and factor take on one core.
double newton_work(const Newton *newton, bool renews);
