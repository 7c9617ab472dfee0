/* Values on a tensor grid, read by local polynomials. A repeated node is a break that none of them crosses. */

struct axis {
    const real *nodes;
    long count;
    int degree, derivative;
    real at;
};

/* Sets the weight of each node from *first on, and returns how many there are. */
static int weigh_nodes(const struct axis *axis, long *first, real weights[4]) {
    const real *x = axis->nodes;
    long cell = 0, beyond = axis->count;
    while (beyond - cell > 1) {
        long middle = (cell + beyond) / 2;
        *(x[middle] <= axis->at ? &cell : &beyond) = middle;
    }
    long low = cell, high = cell;
    while (high - low < axis->degree && axis->at >= x[0] && axis->at <= x[axis->count - 1]) {
        int up = high + 1 < axis->count && x[high + 1] > x[high], down = low > 0 && x[low - 1] < x[low];
        if (!up && !down)
            break;
        if (up && (!down || high - cell <= cell - low))
            high++;
        else
            low--;
    }
    for (long k = low; k <= high; k++) {
        real taylor[3] = {1, 0, 0};
        for (long m = low; m <= high; m++)
            for (int d = 2; d >= 0 && m != k; d--)
                taylor[d] = (taylor[d] * (axis->at - x[m]) + (d ? d * taylor[d - 1] : 0)) / (x[k] - x[m]);
        weights[k - low] = taylor[axis->derivative];
    }
    *first = low;
    return (int)(high - low + 1);
}

/* The last axis varies fastest in `values`. */
static real interpolate(const real *values, const struct axis *axes, int axis_count) {
    real weights[4], sum = 0;
    long first, step = 1;
    for (int a = 1; a < axis_count; a++)
        step *= axes[a].count;
    for (int k = weigh_nodes(axes, &first, weights); k--;) {
        const real *slice = values + (first + k) * step;
        sum += weights[k] * (axis_count > 1 ? interpolate(slice, axes + 1, axis_count - 1) : *slice);
    }
    return sum;
}
