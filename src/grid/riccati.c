#include "grid/riccati.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>

#include "grid/vector.h"

// Responses are kept for this many step lengths, while the equations' matrices stay the same.
enum { KEPT_RESPONSES = 12 };
enum { BAND = 128 };

typedef struct {
    int step, version;
    double *slab; // [row before, then stages][width][lane]: the change of each value for a unit change of
                  // each lane
} Response;

struct Riccati {
    Arena *arena;
    Stepper *stepper;
    const Grid *grid;
    const Hessian *hessian;
    int node_count, carried; // the states in a row, without slopes; and with the lasting controls
    size_t slab_size;
    Response responses[KEPT_RESPONSES + 1]; // the last is not kept
    double **factors;                       // [step]: L above G, by columns
    double *pulls, *points, *work, *own, *future, *inherited;
};

typedef struct {
    int choices, lanes;
    size_t first; // of the choices, in an array of controls
} Shape;

static int node_count(const Grid *grid) {
    return grid->form->problem->state_count * grid->layouts->columns.count;
}

static Shape shape_of(const Grid *grid, int step) {
    int choices = grid->order.stages * grid->varying_count;
    if (step == 0)
        return (Shape){grid->lasting_count, grid->lasting_count,
                       grid_control_count(grid) - grid->lasting_count};
    return (Shape){choices, choices + node_count(grid) + grid->lasting_count, (size_t)(step - 1) * choices};
}

int riccati_lanes(const Grid *grid) {
    return shape_of(grid, grid->step_count > 1).lanes;
}

double riccati_work(const Grid *grid) {
    double lanes = riccati_lanes(grid), rows = (double)grid->order.stages * grid->size;
    return grid->step_count * lanes * (2 * rows * lanes + lanes * lanes / 3 + 1000 * rows);
}

Riccati *riccati_create(Arena *arena, Stepper *stepper, const Hessian *hessian) {
    const Grid *grid = stepper->grid;
    size_t lanes = riccati_lanes(grid), carried = node_count(grid) + grid->lasting_count;
    Riccati *riccati = NEW(arena, Riccati, 1);
    *riccati = (Riccati){arena,
                         stepper,
                         grid,
                         hessian,
                         node_count(grid),
                         (int)carried,
                         .slab_size = (size_t)(grid->order.stages + 1) * grid->width * lanes};
    riccati->factors = NEW(arena, double *, grid->step_count);
    for (int step = 0; step < grid->step_count; step++)
        riccati->factors[step] =
            NEW(arena, double, (size_t)shape_of(grid, step).choices *shape_of(grid, step).lanes);
    riccati->pulls = NEW(arena, double, riccati->slab_size);
    riccati->points = NEW(arena, double, grid->most_lanes *lanes);
    riccati->work =
        NEW(arena, double, 2 * larger(grid->most_lanes, (size_t)grid->order.stages * grid->size) * lanes);
    riccati->own = NEW(arena, double, lanes *lanes);
    riccati->future = NEW(arena, double, grid->step_count > 1 ? carried * carried : 0);
    riccati->inherited = NEW(arena, double, carried);
    return riccati;
}

// The lane that sets a value of the slab, or -1 if the value follows from the equations or is unused.
static int lane_of(const Riccati *riccati, int step, int row, int column) {
    const Grid *grid = riccati->grid;
    Shape shape = shape_of(grid, step);
    if (row == 0)
        return step && column < riccati->node_count ? shape.choices + column : -1;
    if (column >= grid->width - grid->lasting_count)
        return shape.lanes - (grid->width - column);
    return step && column >= grid->size ? (row - 1) * grid->varying_count + column - grid->size : -1;
}

static Window window_on(const Riccati *riccati, int step, double *slab) {
    int lanes = shape_of(riccati->grid, step).lanes;
    return (Window){step, lanes, slab + (size_t)riccati->grid->width * lanes, riccati->work};
}

static double *response_of(Riccati *riccati, int step) {
    const Grid *grid = riccati->grid;
    int twin = riccati->stepper->jacobian->twins[step], version = riccati->stepper->jacobian->versions[twin];
    Response *response = riccati->responses + (grid->form->frozen ? 0 : KEPT_RESPONSES);
    while (response < riccati->responses + KEPT_RESPONSES && response->slab && response->step != twin)
        response++;
    if (response->step == twin && response->version == version)
        return response->slab;
    *response = (Response){twin, version,
                           response->slab ? response->slab : NEW(riccati->arena, double, riccati->slab_size)};
    Window window = window_on(riccati, step, response->slab);
    vector_zero(riccati->slab_size, response->slab);
    for (int row = 0; row <= grid_step_rows(grid, step).count; row++)
        for (int column = 0; column < grid->width; column++) {
            int lane = lane_of(riccati, step, row, column);
            if (lane >= 0)
                response->slab[((size_t)row * grid->width + column) * window.lanes + lane] = 1;
        }
    step_advance(riccati->stepper, &window, nullptr);
    return response->slab;
}

// pulls += P × what the next step inherits, which is the last row's states and lasting controls.
static void add_future(const Riccati *riccati, int step, const double *response) {
    const Grid *grid = riccati->grid;
    int lanes = shape_of(grid, step).lanes, carried = riccati->carried;
    size_t last = (size_t)grid_step_rows(grid, step).count * grid->width;
    Span parts[] = {{0, riccati->node_count}, {riccati->node_count, grid->lasting_count}};
    size_t places[] = {last * lanes, (last + grid->width - grid->lasting_count) * lanes};
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++)
            if (parts[i].count && parts[j].count)
                cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, parts[i].count, lanes, parts[j].count,
                            1, riccati->future + (size_t)parts[i].first * carried + parts[j].first, carried,
                            response + places[j], lanes, 1, riccati->pulls + places[i], lanes);
}

// own = responseᵀ (H + P) response, in bands of rows from the diagonal on
static void condense(Riccati *riccati, int step, double *response) {
    const Grid *grid = riccati->grid;
    Window in = window_on(riccati, step, response), out = window_on(riccati, step, riccati->pulls);
    size_t lanes = in.lanes;
    vector_zero(riccati->slab_size, riccati->pulls);
    hessian_apply_step(riccati->hessian, &in, riccati->points, &out);
    if (step + 1 < grid->step_count)
        add_future(riccati, step, response);
    vector_zero(lanes * lanes, riccati->own);
    for (int row = 0; row <= grid_step_rows(grid, step).count; row++) {
        size_t first = (size_t)row * grid->width * lanes;
        for (size_t top = 0; row > 0 && top < lanes; top += BAND)
            cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)fmin(BAND, (double)(lanes - top)),
                        (int)(lanes - top), grid->size, 1, response + first + top, in.lanes,
                        riccati->pulls + first + top, in.lanes, 1, riccati->own + top * (lanes + 1),
                        in.lanes);
        for (int column = 0; column < grid->width; column++) {
            int lane = lane_of(riccati, step, row, column);
            if (lane >= 0)
                vector_add(lanes, 1, riccati->pulls + first + column * lanes, riccati->own + lane * lanes);
        }
    }
}

// Splits `own` into the step's factors and the P before it.
static bool eliminate(Riccati *riccati, int step, double shift, const double *units) {
    Shape shape = shape_of(riccati->grid, step);
    int choices = shape.choices, lanes = shape.lanes, carried = lanes - choices;
    double *own = riccati->own;
    for (size_t i = 0; i < (size_t)choices; i++)
        own[i * (lanes + 1)] += shift * units[shape.first + i];
    if (choices && LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', choices, own, lanes))
        return false;
    double *rest = carried ? own + (size_t)choices * (lanes + 1) : own;
    if (choices && carried) {
        cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, carried, choices, 1, own,
                    lanes, own + choices, lanes);
        cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, carried, choices, -1, own + choices, lanes, 1,
                    rest, lanes);
    }
    vector_copy((size_t)choices * lanes, own, riccati->factors[step]);
    for (size_t j = 0; j < (size_t)carried; j++)
        for (size_t i = j; i < (size_t)carried; i++)
            riccati->future[i * carried + j] = riccati->future[j * carried + i] = rest[j * lanes + i];
    return true;
}

bool riccati_factor(Riccati *riccati, double shift, const double *units) {
    bool definite = true;
    for (int step = riccati->grid->step_count - 1;
         definite && step >= 0 && shape_of(riccati->grid, step).lanes; step--) {
        double *response = response_of(riccati, step);
        int threads = blas_use_one_thread();
        condense(riccati, step, response);
        definite = eliminate(riccati, step, shift, units);
        blas_restore_threads(threads);
    }
    return definite;
}

// Backward: each step's choices become L⁻¹ times the pull on them, and G times that pulls on what it
// inherits.
static void solve_backward(Riccati *riccati, double *controls, double *gradient) {
    const Grid *grid = riccati->grid;
    double *lasting = controls + shape_of(grid, 0).first;
    vector_zero(grid_value_count(grid), gradient);
    for (int step = grid->step_count; step--;) {
        Shape shape = shape_of(grid, step);
        Span rows = grid_step_rows(grid, step);
        double *choices = controls + shape.first, *first_row = gradient + (size_t)rows.first * grid->width;
        step_retreat(riccati->stepper, step, gradient, nullptr);
        for (size_t j = 0; j < (size_t)rows.count; j++) {
            const double *pulls = first_row + j * grid->width + grid->size;
            vector_add(step ? grid->varying_count : 0, 1, pulls, choices + j * grid->varying_count);
            vector_add(grid->lasting_count, 1, pulls + grid->varying_count, lasting);
        }
        if (shape.choices == 0)
            continue;
        cblas_dtrsv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, shape.choices,
                    riccati->factors[step], shape.lanes, choices, 1);
        if (step == 0)
            break;
        cblas_dgemv(CblasColMajor, CblasNoTrans, riccati->carried, shape.choices, 1,
                    riccati->factors[step] + shape.choices, shape.lanes, choices, 1, 0, riccati->inherited,
                    1);
        vector_add(riccati->node_count, -1, riccati->inherited, first_row - grid->width);
        vector_add(grid->lasting_count, -1, riccati->inherited + riccati->node_count, lasting);
    }
}

// Forward: d = L⁻ᵀ (that - Gᵀ x).
static void solve_forward(Riccati *riccati, double *controls, double *values) {
    const Grid *grid = riccati->grid;
    const double *lasting = controls + shape_of(grid, 0).first;
    for (int step = 0; step < grid->step_count; step++) {
        Shape shape = shape_of(grid, step);
        Window window = grid_window(grid, values, step);
        double *choices = controls + shape.first;
        if (step && shape.choices) {
            vector_copy(riccati->node_count, window.rows - grid->width, riccati->inherited);
            vector_copy(grid->lasting_count, lasting, riccati->inherited + riccati->node_count);
            cblas_dgemv(CblasColMajor, CblasTrans, riccati->carried, shape.choices, -1,
                        riccati->factors[step] + shape.choices, shape.lanes, riccati->inherited, 1, 1,
                        choices, 1);
        }
        if (shape.choices)
            cblas_dtrsv(CblasColMajor, CblasLower, CblasTrans, CblasNonUnit, shape.choices,
                        riccati->factors[step], shape.lanes, choices, 1);
        for (size_t j = 0; j < (size_t)grid_step_rows(grid, step).count; j++) {
            double *row = window.rows + j * grid->width + grid->size;
            vector_copy(step ? grid->varying_count : 0, choices + j * grid->varying_count, row);
            vector_copy(grid->lasting_count, lasting, row + grid->varying_count);
        }
        step_advance(riccati->stepper, &window, nullptr);
    }
}

void riccati_solve(Riccati *riccati, double *controls, double *values) {
    int threads = blas_use_one_thread();
    solve_backward(riccati, controls, values);
    solve_forward(riccati, controls, values);
    blas_restore_threads(threads);
}
