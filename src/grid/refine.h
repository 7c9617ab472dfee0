// Which elements to split.
#pragma once

#include "grid/raster.h"

// For each element of each axis, the mean square that it adds to the error along that axis; and where in the
// element that lies, by quarters.
typedef struct {
    Mesh mesh;
    double *squares[AXES];
    double *quarters[AXES]; // [element][4]
} Roughness;

Roughness roughness_create(Arena *arena, const Mesh *mesh);

// Adds what polynomials of degrees[axis] cannot hold of `fine`, over `scale`. `coarse` is the same field from
// a solution of those degrees. Both are samples on a Gauss raster of the mesh.
void roughness_add(Arena *arena, Roughness *roughness, const Raster *raster, const double *fine,
                   const double *coarse, const int degrees[AXES], double scale);

// Counts an error at one position along each axis.
void roughness_add_at(Roughness *roughness, const double at[AXES], double square);

// Adds another on the same mesh, over `scale`.
void roughness_add_scaled(Roughness *roughness, const Roughness *other, double scale);
double roughness_total(const Roughness *roughness);

// Makes all elements along the axis of the roughest one as rough as that.
void roughness_spread(Roughness *roughness);

// Splits the roughest elements, as many as it takes for the others to make an error `gain` times smaller.
Mesh mesh_refine(Arena *arena, const Form *form, const Roughness *roughness, double gain);
Mesh mesh_halve(Arena *arena, const Form *form, const Mesh *mesh);
