/* A layer is stored as [unit][channel]. Channel 0 is the value; first derivatives follow, then second ones. */

enum activation { LINEAR, TANH, ELU, RELU, SIGMOID };

static void start_layer(real *layer, int width, int channels, const real *biases) {
    for (int i = 0; i < width; i++)
        for (int c = 0; c < channels; c++)
            layer[i * channels + c] = c ? 0 : biases[i];
}

static void add_source(real *layer, int width, int channels, const real *weights, int fan_in,
                       const real *source, int source_width) {
    for (int i = 0; i < width; i++)
        for (int c = 0; c < channels; c++) {
            real sum = 0;
            for (int k = 0; k < source_width; k++)
                sum += weights[(long)i * fan_in + k] * source[k * channels + c];
            layer[i * channels + c] += sum;
        }
}

/* a = f(z), a_i = f' z_i, a_ij = f' z_ij + f'' z_i z_j. `pairs` holds the channels i, j of each z_ij. */
static void activate(real *layer, int width, int firsts, int seconds, const int *pairs, enum activation f) {
    for (real *z = layer; width--; z += 1 + firsts + seconds) {
        real a = z[0], slope = 1, curvature = 0;
        if (f == TANH) {
            a = MATH(tanh)(a);
            slope = 1 - a * a;
            curvature = -2 * a * slope;
        } else if (f == SIGMOID) {
            a = 1 / (1 + MATH(exp)(-a));
            slope = a * (1 - a);
            curvature = slope * (1 - 2 * a);
        } else if (f == ELU && a <= 0) {
            a = MATH(expm1)(a);
            slope = curvature = a + 1;
        } else if (f == RELU && a <= 0) {
            a = slope = 0;
        }
        for (int s = 0; s < seconds; s++)
            z[1 + firsts + s] = slope * z[1 + firsts + s] + curvature * z[pairs[2 * s]] * z[pairs[2 * s + 1]];
        for (int c = 1; c <= firsts; c++)
            z[c] *= slope;
        z[0] = a;
    }
}
