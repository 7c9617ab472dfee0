#include "grid/formulas.h"

#include "base/random.h"
#include "grid/descent.h"
#include "grid/march.h"
#include "grid/raster.h"
#include "grid/reduced.h"
#include "grid/vector.h"

typedef struct {
    Mesh mesh;
    Grid *grid;
    Stepper *stepper;
    double *values;
} Bench;

static Bench bench_of(Arena *arena, const Problem *problem, int steps, int elements, Order order) {
    const Form *form = form_create(arena, problem);
    assert_that(!form->fault, "%s", form->fault);
    Bench bench = {.mesh = mesh_create(arena, form, (int[AXES]){steps, elements, elements, elements})};
    bench.grid = grid_create(arena, form, &bench.mesh, order);
    bench.stepper = stepper_create(arena, bench.grid);
    bench.values = NEW(arena, double, grid_value_count(bench.grid));
    return bench;
}

// The RMS error of the first state against its `exact` formula.
static double error_of(Arena *arena, const Problem *problem, int steps, int elements, Order order) {
    Bench bench = bench_of(arena, problem, steps, elements, order);
    assert_true(march(bench.stepper, bench.values, false));
    const Form *form = bench.grid->form;
    Raster raster = raster_gauss(arena, form, &bench.mesh, (int[AXES]){5, 5, 5, 5});
    size_t size = raster_size(&raster);
    double *points = NEW(arena, double, size * problem->input_count);
    for (size_t i = 0; i < size; i++)
        for (int a = AXES - 1, rest = (int)i; a >= 0; rest /= raster.counts[a--])
            if (form->coordinates[a] >= 0)
                points[i * problem->input_count + form->coordinates[a]] =
                    raster.at[a][rest % raster.counts[a]];
    double *exact = NEW(arena, double, size), *found = NEW(arena, double, size);
    formulas_at_points(arena, problem->exact, 1, points, problem->input_count, size, exact);
    grid_read_field(bench.grid, bench.values, nullptr, 0, &raster, found);
    return raster_extent(&raster, found, exact).rms;
}

// Fisher's travelling wave.
#define FRONT "(1 + exp(x/sqrt(6) - 5*t/6))^-2"
static const char *const FISHER =
    "domain: {t: [0, 4], x: [-4, 6]}\nstates: [y]\nequations: [y_t = y_xx + y*(1 - y)]\n"
    "define: {front: " FRONT
    "}\nconditions: {t = 0: y = front, x = -4: y = front, x = 6: y_x = diff(front, x)}\n"
    "exact: {y: front}\n";

TEST(converges_at_one_more_than_the_degree_in_space) {
    const Problem *problem = parsed(arena, FISHER);
    for (int degree = 1; degree <= 4; degree++) {
        Order order = {degree, 8};
        assert_near(log2(error_of(arena, problem, 8, 8, order) / error_of(arena, problem, 8, 16, order)),
                    degree + 1, 0.2);
    }
}

TEST(converges_at_one_more_than_the_stages_in_time) {
    const Problem *problem = parsed(arena, FISHER);
    for (int stages = 1; stages <= 4; stages++) {
        Order order = {10, stages};
        double rate = log2(error_of(arena, problem, 16, 4, order) / error_of(arena, problem, 32, 4, order));
        assert_near(rate, stages == 1 ? 1 : stages + 1, 0.2);
    }
}

TEST(solves_each_kind_of_equation) {
    static const char *const PROBLEMS[] = {
        // Advection, and waves in two forms
        ROD "equations: [T_t + T_x = 0]\nconditions: {t = 0: T = sin(3*x), x = 0: T = -sin(3*t)}\nexact: {T: "
            "sin(3*(x - t))}",
        "domain: {t: [0, 1], x: [0, 1]}\nstates: [y, v]\nequations: [y_t = v, v_t = y_xx]\n"
        "conditions: {t = 0: [y = sin(pi*x), v = 0], boundary: y = 0}\nexact: {y: sin(pi*x)*cos(pi*t)}",
        "domain: {t: [0, 1], x: [0, 1]}\nstates: [p, q]\nequations: [p_t = -q_x, q_t = -p_x]\n"
        "conditions: {t = 0: [p = sin(pi*x), q = 0], boundary: p = 0}\nexact: {p: sin(pi*x)*cos(pi*t)}",
        // A sphere with its centre, and a cylinder with its axis
        "geometry: spherical\ndomain: {t: [0, 0.1], r: [0, 1]}\nstates: [T]\nequations: [T_t = laplace(T)]\n"
        "conditions: {t = 0: T = sin(pi*r)/r, r = 1: T = 0}\nexact: {T: exp(-pi^2*t)*sin(pi*r)/r}",
        "geometry: cylindrical\ndomain: {r: [0, 1], z: [0, 1]}\nstates: [T]\nequations: [div(2*grad(T)) = "
        "0]\n"
        "conditions: {boundary: T = r^2 - 2*z^2}\nexact: {T: r^2 - 2*z^2}",
        // Layers: the flux is continuous in the first, and the slope in the second
        "domain: {x: [0, 1]}\nstates: [T]\ndefine:\n  k: if(x < 0.3, 1, 50)\nequations: [div(k*grad(T)) = "
        "0]\n"
        "conditions: {x = 0: T = 0, x = 1: k*T_n = 1}\nexact:\n  T: if(x < 0.3, x, 0.3 + (x - 0.3)/50)",
        "domain: {x: [0, 1]}\nstates: [T]\ndefine:\n  k: if(x < 0.5, 1, 4)\nequations: [k*T_xx = 2]\n"
        "conditions: {x = 0: T = 0, x = 1: T_n = 1.25}\nexact:\n  T: if(x < 0.5, x^2, x - 0.25 + (x - "
        "0.5)^2/4)",
        // A conductivity that depends on the state, and radiation, both singular at zero
        "domain: {x: [0, 1]}\nstates: [T]\nequations: [div(T*grad(T)) = 0]\n"
        "conditions: {x = 0: T = 3, x = 1: T = 4}\nexact: {T: sqrt(9 + 7*x)}",
        "domain: {x: [0, 1]}\nstates: [T]\nequations: [T_xx = -16]\n"
        "conditions: {x = 0: T_n = 0, x = 1: T_n = -T^4}\nexact: {T: 10 - 8*x^2}",
        // A mixed derivative; a periodic coordinate, with time not listed first; three dimensions
        PLATE "equations: [T_xx + T_xy + T_yy = -7*sin(x + 2*y)]\n"
              "conditions: {x = 1: T_x = cos(1 + 2*y), boundary: T = sin(x + 2*y)}\nexact: {T: sin(x + 2*y)}",
        "domain: {x: [0, 2], t: [0, 0.5], y: [0, 1]}\nperiodic: [x]\nstates: [T]\nequations: [T_t + T_x = "
        "0.1*laplace(T)]\n"
        "conditions: {t = 0: T = sin(pi*x)*cos(pi*y), boundary: T_n = 0}\nexact: {T: "
        "exp(-0.2*pi^2*t)*sin(pi*(x - t))*cos(pi*y)}",
        "domain: {x: [0, 1], y: [0, 1], z: [0, 1]}\nstates: [T]\ndefine: {wanted: exp(x)*cos(y)*(1 + "
        "z)}\nequations: [laplace(T) = 0]\n"
        "conditions: {z = 0: T_n + 3*T = 2*wanted, boundary: T = wanted}\nexact: {T: wanted}",
    };
    for (int i = 0; i < LENGTH(PROBLEMS); i++) {
        double error = error_of(arena, parsed(arena, PROBLEMS[i]), 4, 2, (Order){8, 5});
        assert_that(error < 1e-6, "the error is %g in:\n%s", error, PROBLEMS[i]);
    }
}

TEST(conserves_heat_across_layers_on_any_grid) {
    const Problem *problem = parsed(
        arena, ROD
        "define:\n  k: if(x < 0.3, 1, 40)*(1 + T^2)\n  c: if(x < 0.3, 5, 1)\n"
        "equations: [T_t = div(k*grad(T))/c]\nconditions: {t = 0: T = 0, x = 0: k*T_n = 2, x = 1: T_n = 0}\n"
        "minimize: {t = 1: c*T}");
    for (int degree = 1; degree <= 3; degree++) {
        Bench bench = bench_of(arena, problem, 3, 3, (Order){degree, 2});
        assert_true(march(bench.stepper, bench.values, false));
        assert_near(grid_cost(bench.grid, bench.values, nullptr), 2, 1e-9);
    }
}

// Controls of each kind, in nonlinear equations, conditions and costs with derivatives.
static const char *const TANGLED[] = {
    "domain: {t: [0, 1], x: [0, 1]}\nstates: [y, z]\ncontrols: {u: {}, wall: {of: [t]}, start: {of: [x]}, "
    "gain: {of: []}}\n"
    "equations: [y_t = div((1 + y^2)*grad(y)) - z*y_x + u, z_t = 0.3*z_xx + gain*y - sin(z)]\n"
    "conditions: {t = 0: [y = start, z = x], x = 0: [y = wall, z_x = 0], x = 1: [y_x = -y^3, z_x = wall*z]}\n"
    "minimize: {domain: (y - t)^2 + 0.01*y_t^2 + u^2 + gain^2, x = 0: 0.01*y_x^2 + wall^2, x = 0.4: z^2, t = "
    "0: start^2, t = 1: y*z}",
    "domain: {t: [0, 1], x: [0, 1], y: [0, 1]}\nstates: [T]\ncontrols: {u: {}, wall: {of: [t, y]}}\n"
    "equations: [T_t = 0.2*laplace(T) - T^3 + u]\nconditions: {t = 0: T = x*y, x = 0: T = wall, x = 1: T_n = "
    "-T, boundary: T = 0}\n"
    "minimize: {domain: (T - 1)^2 + u^2, x = 0: wall^2}",
};

static double *random_controls(Arena *arena, const Grid *grid, uint64_t seed) {
    double *controls = NEW(arena, double, grid_control_count(grid));
    Random random = {seed};
    for (size_t i = 0; i < grid_control_count(grid); i++)
        controls[i] = 0.2 * random_uniform(&random);
    return controls;
}

static double cost_along(Arena *arena, const Bench *bench, const double *controls, double length,
                         const double *direction, double *gradient) {
    size_t count = grid_control_count(bench->grid);
    double *moved = COPY(arena, double, controls, count);
    vector_add(count, length, direction, moved);
    return reduced_cost(bench->stepper, moved, bench->values,
                        NEW(arena, double, grid_value_count(bench->grid)), gradient);
}

TEST(the_gradient_passes_a_taylor_test) {
    for (int i = 0; i < LENGTH(TANGLED); i++) {
        Bench bench = bench_of(arena, parsed(arena, TANGLED[i]), 3, 2, (Order){3, 3});
        size_t count = grid_control_count(bench.grid);
        double *controls = random_controls(arena, bench.grid, 1),
               *direction = random_controls(arena, bench.grid, 2);
        double *gradient = NEW(arena, double, count),
               cost = cost_along(arena, &bench, controls, 0, direction, gradient);
        double slope = vector_dot(count, gradient, direction), remainders[2];
        for (int k = 0; k < 2; k++) {
            double length = k ? 0.001 : 0.01;
            remainders[k] =
                cost_along(arena, &bench, controls, length, direction, gradient) - cost - length * slope;
        }
        assert_near(log10(remainders[0] / remainders[1]), 2, 0.005);
    }
}

// H δ is the gradient's change along δ. So solving for that change must give δ back, with and without
// factors.
TEST(newtons_equations_undo_a_change_of_the_gradient) {
    for (int i = 0; i < LENGTH(TANGLED); i++) {
        Bench bench = bench_of(arena, parsed(arena, TANGLED[i]), 3, 2, (Order){3, 3});
        const Grid *grid = bench.grid;
        size_t count = grid_control_count(grid);
        double *controls = random_controls(arena, grid, 1), *direction = random_controls(arena, grid, 2);
        double *change = NEW(arena, double, count), *step = NEW(arena, double, count);
        cost_along(arena, &bench, controls, 1e-3, direction, change);
        cost_along(arena, &bench, controls, -1e-3, direction, step);
        vector_add(count, -1, step, change);
        vector_scale(count, 500, change);

        cost_along(arena, &bench, controls, 0, direction, step);
        double *pull = NEW(arena, double, grid_value_count(grid)),
               *multipliers = NEW(arena, double, grid_equation_count(grid));
        grid_cost(grid, bench.values, pull);
        sweep_backward(bench.stepper, pull, multipliers);
        GridScales scales = grid_scales(arena, bench.stepper, bench.values);
        Hessian *hessian = hessian_create(arena, grid);
        hessian_update(hessian, bench.values, multipliers,
                       constraints_create(arena, grid, &scales, bench.values, 1, 1));

        Reduced *reduced = reduced_create(arena, bench.stepper, hessian, &scales, run_with(arena, 1e-3));
        grid_control_volumes(grid, scales.swings, reduced->norm_weights);
        reduced->riccati = nullptr;
        assert_true(reduced_prepare(reduced) && reduced_solve(reduced, change, 1e-9, 0, step));
        Riccati *riccati = riccati_create(arena, bench.stepper, hessian);
        assert_true(riccati_factor(riccati, 0, reduced->units));
        riccati_solve(riccati, change, pull);
        for (size_t k = 0; k < count; k++) {
            assert_near(step[k], direction[k], 1e-5);
            assert_near(change[k], direction[k], 1e-5);
        }
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(converges_at_one_more_than_the_degree_in_space),
        cmocka_unit_test(converges_at_one_more_than_the_stages_in_time),
        cmocka_unit_test(solves_each_kind_of_equation),
        cmocka_unit_test(conserves_heat_across_layers_on_any_grid),
        cmocka_unit_test(the_gradient_passes_a_taylor_test),
        cmocka_unit_test(newtons_equations_undo_a_change_of_the_gradient),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
