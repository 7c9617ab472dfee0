// Models on rasters, and grid solutions as models.
#pragma once

#include "grid/study.h"
#include "model/model.h"

// Formulas of a model, at one value of the parameters.
typedef struct {
    Arena *arena;
    const Form *form;
    const double *parameters; // [input]
    Evaluator *evaluator;
    int first, count; // they fill the samples of the fields from `first` on
} Reader;

Reader reader_create(Arena *arena, const Study *study, const Model *model, const Expr *const *formulas,
                     int first, int count);
void reader_read(void *context, const Raster *raster, double *samples);

static inline Source reader_source(Reader *reader) {
    return (Source){reader_read, reader, reader->first == 0};
}

// A formula of the problem, with the model's outputs for its fields and the study's values for its unknowns.
const Expr *study_formula(Arena *arena, const Study *study, const Model *model, const Expr *formula);

// The study's fine solution as lattices. `density` is the number of their cells for each degree of its
// polynomials.
Model *study_as_model(Arena *arena, const Study *study, double density);
