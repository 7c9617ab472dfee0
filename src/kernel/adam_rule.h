// Adam for one weight. The CPU and the GPU share this rule: each includes its own lanes.h first.
#pragma once

#include "kernel/adam_step.h"

// The moments of an idle weight decay towards subnormal numbers, which are slow.
INLINE Real without_dust(Real moment) {
    const Real dust = (Real)1e-30;
    return moment < dust && moment > -dust ? 0 : moment;
}

INLINE void adam_move(AdamStep step, Real slope, Real *mean, Real *square, Real *weight) {
    *mean = without_dust(*mean + (Real)(1 - step.mean_decay) * (slope - *mean));
    *square = without_dust(*square + (Real)(1 - step.square_decay) * (slope * slope - *square));
    *weight -= (Real)step.rate * *mean / (REAL_ROOT(*square) + (Real)step.epsilon);
}
