// Which derivative channels some formulas need of a network.
#pragma once

#include "kernel/pass.h"

typedef struct {
    int first_count, second_count;
    int coordinates[1 + MAX_COORDINATES]; // [first-derivative channel]
    SecondChannel *seconds;
} Channels;

// Where the formulas hold second derivatives only as a sum, such as y_xx + y_yy, that sum gets one channel.
// `formulas` are then rewritten so that its first term stands for all of it.
Channels channels_choose(Arena *arena, ExprPool *pool, const Network *network, const Expr **formulas,
                         int count);

// The channel that holds a field's derivative in those formulas, or -1.
int channels_find(const Channels *channels, Orders orders);

// What one channel holds of a feature.
const Expr *channels_apply(ExprPool *pool, const Channels *channels, int channel, const Expr *feature);
