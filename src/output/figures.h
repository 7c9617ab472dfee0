// The report's sections on an answer. Each adds nothing where it does not apply.
#pragma once

#include "output/answer.h"
#include "output/report.h"

// States, controls and adjoints: lines, maps, or maps with a slider, by how many coordinates each has.
void figures_of_fields(Report *report, const Answer *answer, int threads);
// The measurements beside the solution, and what is left over.
void figures_of_data(Report *report, const Answer *answer, int threads);
// The network against the grid.
void figures_of_check(Report *report, const Answer *answer, int threads);
