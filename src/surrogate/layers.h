// The networks of surrogates and policies, put together.
#pragma once

#include "base/random.h"
#include "model/model.h"
#include "surrogate/statistics.h"

// A network whose feature i is (input[first_input + i] - centres[i]) × gains[i].
void add_scaled_network(Model *model, int first_input, const double *centres, const double *gains, int count);
// The centre and the gain of such a feature.
void feature_scaling(const Expr *feature, double *centre, double *gain);

// A layer of the last network, with the width and the weights of map[unit][source, then 1]. Returns its
// number.
int add_map_layer(Model *model, Layer layer, Rows map);
// A layer of the last network, with Glorot's uniform weights.
void add_random_layer(Model *model, Layer layer, Random *random);

// The weights in single precision, and back.
float *weights_narrowed(Arena *arena, const Model *model);
void weights_widen(Model *model, const float *weights);
