// Fits a problem's unknowns to its data, by Levenberg-Marquardt on the fine grid of a study.
#pragma once

#include "grid/study.h"

// Moves the study's unknowns, after which it must be solved again. Returns their standard errors; that of an
// unknown which the data cannot tell from others is infinite.
double *fit_unknowns(Arena *arena, Study *study);
