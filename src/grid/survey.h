// Two grids agree on a narrow feature of the problem's data if both miss it. So the first mesh is made to see
// them.
#pragma once

#include "grid/mesh.h"

// `parameters` is indexed by input.
void mesh_see_features(Arena *arena, const Form *form, const double *parameters, Mesh *mesh);
