// `simulate --surrogate`: the whole horizon, period by period.
#pragma once

#include "surrogate/surrogate.h"

// `controls` is a model whose outputs are the problem's controls, or null for zero. The outputs of the result
// are the states and the controls. Fails if a control is not one that the surrogate was trained for.
const Model *surrogate_replay(Arena *arena, const Surrogate *surrogate, const Model *controls);
