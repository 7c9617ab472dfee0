// The rows of a separable network's loss, and their J. The factors' tables come from the CPU.
#pragma once

INLINE const double *factor_values(const SeparablePass *given, GpuFactorOrder read, const int *nodes) {
    const GpuFactor *factor = &given->factors[read.factor];
    return given->tables + factor->values +
           (size_t)(nodes[factor->axis] * GPU_ORDERS + read.order) * factor->padded_rank;
}

// Π F[r] over a channel's factors, but for the one numbered `left_out`.
INLINE double product_at(const SeparablePass *given, GpuChannel channel, const int *nodes, int r,
                         int left_out) {
    double product = 1;
    for (int k = 0; k < channel.factor_count; k++)
        if (channel.factors[k].factor != left_out)
            product *= factor_values(given, channel.factors[k], nodes)[r];
    return product;
}

INLINE double separable_leaf(const SeparablePass *given, const GpuPiece *piece, GpuLeaf leaf, size_t point) {
    if (leaf.source == LEAF_GIVEN)
        return piece->given[(point / given->tile * piece->given_count + leaf.index) * given->tile +
                            point % given->tile];
    GpuChannel channel = piece->channels[leaf.index];
    double sum = 0;
    for (int r = 0; channel.factor_count && r < given->factors[channel.factors->factor].rank; r++)
        sum += product_at(given, channel, piece->nodes + point * given->axis_count, r, -1);
    return sum;
}

INLINE double *register_at(const SeparablePass *given, const GpuPiece *piece, int index, size_t point) {
    return given->registers + piece->first_register + index * piece->point_count + point;
}

KERNEL(separable_points, SeparablePass, separable) {
    const GpuPiece *piece = given->pieces;
    while (thread >= piece->first_point + piece->point_count)
        piece++;
    size_t point = thread - piece->first_point;
    for (int k = 0; k < piece->program.leaf_count; k++)
        *register_at(given, piece, k, point) = separable_leaf(given, piece, piece->program.leaves[k], point);
    run_instructions(piece->program.instructions, piece->program.instruction_count,
                     register_at(given, piece, 0, point), piece->point_count);
}

INLINE const GpuTerm *term_of(const SeparablePass *given, size_t row) {
    const GpuTerm *term = given->terms;
    while (row >= term->first_row + term->row_count)
        term++;
    return term;
}

KERNEL(separable_rows, SeparablePass, separable) {
    const GpuTerm *term = term_of(given, thread);
    const GpuPiece *pieces = given->pieces + term->first_piece;
    size_t row = thread - term->first_row;
    double sum = term->targets ? -pieces->weights[row] * term->targets[row] : 0;
    for (const GpuPiece *piece = pieces; piece < pieces + term->piece_count; piece++)
        for (size_t p = row * piece->group; p < (row + 1) * piece->group; p++)
            sum += piece->weights[p] * *register_at(given, piece, piece->value, p);
    given->rows[thread] = sum;
}

KERNEL(separable_moments, SeparablePass, separable) {
    GpuMoment moment = given->moments[thread];
    double sum = 0;
    for (int k = 0; k < moment.count; k++)
        sum += moment.weights[k] * given->rows[moment.first_row + moment.rows[k]];
    given->rows[given->row_count + thread] = sum;
}

// d channel / d weight, for the m-th weight in one line of a factor's: see separable/spread.h.
INLINE double channel_slope(const SeparablePass *given, GpuChannel channel, const int *nodes, int k, int line,
                            int m) {
    const GpuFactor *factor = &given->factors[k];
    int order = 0, kind = line < factor->rank ? 0 : 1 + line - factor->rank;
    for (int j = 0; j < channel.factor_count; j++)
        order = channel.factors[j].factor == k ? channel.factors[j].order : order;
    double sum = kind ? 0 : product_at(given, channel, nodes, line, k);
    for (int r = 0; kind && r < factor->rank; r++)
        sum += given->tables[factor->mix + (size_t)r * factor->basis_count + m] *
               product_at(given, channel, nodes, r, k);
    return sum * given->tables[factor->basis +
                               (size_t)((nodes[factor->axis] * GPU_ORDERS + order) * 3 + kind) *
                                   factor->basis_count +
                               m];
}

KERNEL(separable_jacobian, SeparablePass, separable) {
    size_t held = thread / given->weight_count;
    int weight = (int)(thread % given->weight_count), k = 0;
    while (weight >= given->factors[k].offset + (given->factors[k].rank + 2) * given->factors[k].basis_count)
        k++;
    const GpuFactor *factor = &given->factors[k];
    int line = (weight - factor->offset) / factor->basis_count,
        m = (weight - factor->offset) % factor->basis_count;
    const GpuTerm *term = term_of(given, given->first_row + held);
    const GpuPiece *pieces = given->pieces + term->first_piece;
    size_t row = given->first_row + held - term->first_row;
    double sum = 0;
    for (const GpuPiece *piece = pieces; piece < pieces + term->piece_count; piece++)
        for (int c = 0; c < piece->channel_count; c++) {
            GpuChannel channel = piece->channels[c];
            if (!channel.factor_count || given->factors[channel.factors->factor].field != factor->field)
                continue;
            for (size_t p = row * piece->group; p < (row + 1) * piece->group; p++)
                sum += piece->weights[p] * *register_at(given, piece, channel.slope, p) *
                       channel_slope(given, channel, piece->nodes + p * given->axis_count, k, line, m);
        }
    given->jacobian[held * given->stride + weight] = sum;
}

KERNEL(moments_jacobian, SeparablePass, separable) {
    size_t index = thread / given->weight_count, weight = thread % given->weight_count;
    GpuMoment moment = given->moments[index];
    double *to = given->moments_jacobian + index * given->stride + weight, sum = given->first_row ? *to : 0;
    for (int k = 0; k < moment.count; k++) {
        size_t held = moment.first_row + moment.rows[k] - given->first_row;
        if (held < given->rows_held)
            sum += moment.weights[k] * given->jacobian[held * given->stride + weight];
    }
    *to = sum;
}
