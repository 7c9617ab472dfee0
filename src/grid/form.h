// A problem's weak form: a list of terms, each a formula of the fields at the points of one place.
//
// An equation is  source + Σ d(flux)/dx = 0,  its right side less its left. Tested with φ it gives
//     ∫ φ source - Σ ∫ φ_x flux + Σ ∮ φ n flux.
// A state's normal derivative on a face is an unknown of its own, a "slope", whose equation is the face's
// condition. So Dirichlet, Neumann and nonlinear conditions are all one case, and the adjoint of the discrete
// problem converges as fast as its state.
#pragma once

#include "kernel/program.h"
#include "problem/problem.h"

// Axis 0 is time and the rest are space, in the problem's order. Any of them may be absent.
enum { TIME_AXIS = 0, AXES = 4 };

typedef enum {
    TERM_EQUATION,
    TERM_COST,
    TERM_LIMIT,  // formula <= 0
    TERM_BOUND,  // the same, from a control's min or max
    TERM_TARGET, // formula = 0, at the final time
} TermKind;

// The parts of the second derivative that can be other than zero, with a <= b.
typedef struct {
    int a, b;
} JetPair;

typedef struct {
    TermKind kind;
    Place place;
    const Expr *formula;
    Origin origin;
    int limit; // of the problem, for TERM_LIMIT

    // An equation's term is tested with a state's functions, differentiated along `test_axis` unless that is
    // negative. If `slope` is not negative, it is that slope's equation.
    int state, test_axis, slope;

    int jet_count, pair_count;
    const Expr **jets; // the fields and derivatives in the formula
    JetPair *pairs;
    const Program *value;     // the formula
    const Program *gradient;  // the formula, then its partial derivative for each jet
    const Program *curvature; // its second partial derivative for each pair
} Term;

typedef struct {
    int state, axis, side;
    bool fixes_value; // a Dirichlet condition: the slope is then its Lagrange multiplier
} Slope;

typedef struct {
    const Problem *problem;
    const char *fault;     // why no grid can hold the problem, or null; if set, nothing else is
    int coordinates[AXES]; // of each axis, or -1
    int dimension;         // of space

    int term_count, slope_count;
    Term *terms;
    Slope *slopes;
    // [state]. An equation whose highest derivative has a coefficient that jumps is divided by that, and its
    // multiplier is then the adjoint times the divisor.
    const Expr **divisors;

    bool linear;      // the equations, in the states and controls
    bool frozen;      // linear, with coefficients that do not change in time
    bool quadratic;   // linear, with linear constraints and a quadratic cost
    bool constrained; // by any limit, bound or target
} Form;

const Form *form_create(Arena *arena, const Problem *problem);

// [input]: the middle of its range. [unknown]: its guess.
double *form_middle(Arena *arena, const Form *form);
double *form_guesses(Arena *arena, const Form *form);

// The radius starts at zero along this axis, so that it has no face there.
bool form_has_pole(const Form *form, int axis);
bool form_uses_input(const Form *form, const Expr *formula, int input);

static inline int form_field_count(const Form *form) {
    return form->problem->state_count + form->problem->control_count;
}

static inline int form_order(const Form *form, const Expr *jet, int axis) {
    return form->coordinates[axis] < 0 ? 0 : jet->orders.along[form->coordinates[axis]];
}

static inline bool form_axis_in(const Form *form, int axis, uint32_t coordinates) {
    return form->coordinates[axis] >= 0 && (coordinates >> form->coordinates[axis] & 1);
}

static inline bool term_is_constraint(const Term *term) {
    return term->kind > TERM_COST;
}

// Whether a cost has a second derivative by the control.
bool form_prices(const Form *form, const Expr *control);
