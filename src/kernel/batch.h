// One network on a small batch, in single precision and without derivative channels: what Q-learning needs.
#pragma once

#include "kernel/network.h"

typedef struct Batch Batch;

// For at most `most_points` at a time. The network's feature formulas are not applied.
Batch *batch_create(Arena *arena, const Network *network, int most_points);

// fields[point][field] from features[point][feature]. `weights` is indexed by the layers' offsets, and is
// read in place: any vector of that shape will do, such as a target network's.
void batch_forward(Batch *batch, const float *weights, const float *features, int count, float *fields);

// Sets the network's entries of `gradient` to d(Σ cotangents[point][field] × fields)/d weights, at the points
// and the weights of the last batch_forward.
void batch_backward(Batch *batch, const float *cotangents, float *gradient);
