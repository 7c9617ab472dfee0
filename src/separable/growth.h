// Growing a separable network where its residuals ask for it.
#pragma once

#include "separable/loss.h"

// `rows` are those of the last `linearize` of `loss`, or nearly. `network` has the loss's shape, and gains
// units and products that leave its values as they are. Each need of at least `least_share` of the greatest
// is met.
void separable_grow(Separable *network, const SeparableLoss *loss, const Collocation *collocation,
                    const double *rows, double least_share, Random *random);
