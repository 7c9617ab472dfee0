// Starting a separable network's fields, and changing their shape without changing their values.
#pragma once

#include "separable/network.h"

// How a field starts.
typedef struct {
    uint32_t axes;
    uint32_t pinned[2];         // the axes at whose low and high ends it is zero
    double layers[2][MAX_AXES]; // at each end, the width within which it may be singular, or 0
    uint32_t squared_axes;      // those, like time in diffusion, on which such layers narrow twice as fast
    bool may_jump;
} FieldPlan;

// The field starts as zero.
void separable_start_field(Separable *network, int f, FieldPlan plan, Random *random);

// Adds tanh(steepness (x - at)) to factor k of field f, unused as yet.
void separable_add_unit(Separable *network, int f, int k, double at, double steepness);
// How many units, `wanted` or a few more, leave no place in the basis empty.
int factor_units_to_fill(const Factor *factor, const Axis *axis, int wanted);

// Adds a product that is zero as yet, but would reach about `size` if its factors were alike.
void separable_add_product(Separable *network, int f, double size, Random *random);

// Presses every factor on an uncut axis into the first `part` of it, and spreads unused units over the rest.
void separable_make_room(Separable *network, int d, double part);

// Multiplies a field by `scale` > 0, and shares each product's size evenly among its factors.
void separable_balance(Separable *network, int f, double scale);
