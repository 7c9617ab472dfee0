// Formulas tried at points spread through a place.
#include <math.h>

#include "base/random.h"
#include "problem/reader.h"

constexpr double NEAR_END = 1e-4;

// In [0, 1), the same for the same arguments.
static double scattered(int index, int stream) {
    Random random = {(uint64_t)index << 32 | (uint64_t)stream};
    return random_uniform(&random);
}

// The middle, then points just inside corners, then points anywhere.
static double fraction_along(int index, int input) {
    if (index == 0)
        return 0.5;
    if (index > SAMPLE_COUNT / 4)
        return NEAR_END + (1 - 2 * NEAR_END) * scattered(index, input);
    bool is_low = index == 1 || (index > 2 && scattered(index, input) < 0.5);
    return is_low ? NEAR_END : 1 - NEAR_END;
}

void sample_place(Sample *sample, const Problem *problem, const Place *place, int index) {
    sample->problem = problem;
    sample->index = index;
    for (int i = 0; i < problem->input_count; i++) {
        const Input *input = &problem->inputs[i];
        bool is_fixed = place && i < problem->coordinate_count && (place->fixed >> i & 1);
        sample->inputs[i] =
            is_fixed ? place->at[i] : input->low + fraction_along(index, i) * (input->high - input->low);
    }
}

static double leaf_value(void *context, const Expr *leaf) {
    const Sample *sample = context;
    if (leaf->kind == EXPR_INPUT)
        return sample->inputs[leaf->index];
    if (leaf->kind == EXPR_SCALAR)
        return sample->problem->unknowns[leaf->index].guess;
    return pow(10, 10 * scattered(sample->index, MAX_INPUTS + leaf->id) - 6);
}

double sample_value(Sample *sample, const Expr *e) {
    return expr_value(e, leaf_value, sample);
}

Span sampled_span(const Problem *problem, const Expr *e, const Place *place) {
    Span span = {INFINITY, -INFINITY};
    for (int i = 0; i < (e->uses ? SAMPLE_COUNT : 1); i++) {
        Sample sample;
        sample_place(&sample, problem, place, i);
        double value = sample_value(&sample, e);
        if (isnan(value))
            return (Span){NAN, NAN};
        span = (Span){fmin(span.least, value), fmax(span.most, value)};
    }
    return span;
}

// The part of `e` that fails here whatever the fields are, or null.
static const Expr *failing_part(Sample *sample, const Expr *e) {
    if (!(e->uses & USES_FIELD))
        return isfinite(sample_value(sample, e)) ? nullptr : e;
    if (e->kind == EXPR_IF) {
        if (e->args[0]->uses & USES_FIELD)
            return failing_part(sample, e->args[0]);
        return failing_part(sample, e->args[sample_value(sample, e->args[0]) != 0 ? 1 : 2]);
    }
    if (e->kind == EXPR_DIV && !(e->args[1]->uses & USES_FIELD)) {
        double divisor = sample_value(sample, e->args[1]);
        return divisor == 0 || isnan(divisor) ? e : failing_part(sample, e->args[0]);
    }
    const Expr *part = nullptr;
    for (int i = 0; !part && i < LENGTH(e->args) && e->args[i]; i++)
        part = failing_part(sample, e->args[i]);
    return part;
}

// The smallest piece of a failing part that fails.
static const Expr *culprit(Sample *sample, const Expr *e) {
    if (e->kind == EXPR_IF)
        return culprit(sample, e->args[sample_value(sample, e->args[0]) != 0 ? 1 : 2]);
    for (int i = 0; i < LENGTH(e->args) && e->args[i]; i++)
        if (!(e->args[i]->uses & USES_FIELD) && !isfinite(sample_value(sample, e->args[i])))
            return culprit(sample, e->args[i]);
    return e;
}

void check_finite(const Reader *reader, Origin origin, const Expr *expanded, const Place *place) {
    const Problem *problem = reader->problem;
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        Sample sample;
        sample_place(&sample, problem, place, i);
        const Expr *part = failing_part(&sample, expanded);
        if (!part)
            continue;
        part = culprit(&sample, part);
        Text point = {.arena = reader->arena};
        for (int k = 0; k < problem->input_count; k++)
            text_add(&point, "%s%s = %.6g", k ? ", " : "", problem->inputs[k].name, sample.inputs[k]);
        problem_fail(problem, origin,
                     "`%.200s` gives %s at %.400s%s; change the formula, or guard it with `if` or `max`",
                     part->uses || part->args[0] ? print_formula(reader, part) : origin.text,
                     isnan(sample_value(&sample, part)) ? "NaN" : "infinity", point.data,
                     part->uses & USES_SCALAR ? ", with the unknowns at their guesses" : "");
    }
}
