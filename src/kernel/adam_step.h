// One step of Adam, with the corrections for the moments' bias folded into `rate` and `epsilon`.
#pragma once

typedef struct {
    double rate, mean_decay, square_decay, epsilon;
} AdamStep;
