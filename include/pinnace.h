/* Pinnace: optimal control of differential equations that are stated as formulas.
 *
 * Read a problem, fill in options, solve, evaluate, free. A call that fails returns NULL or false and fills
 * `error`, which may be NULL. Not converging is no failure: it is a result's status. The library never prints
 * or exits. Threads may share a problem; a result is for one thread at a time. */
#ifndef PINNACE_H
#define PINNACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PINNACE_API __attribute__((visibility("default")))

typedef struct pinnace_problem pinnace_problem;
typedef struct pinnace_result pinnace_result;
typedef struct pinnace_plant pinnace_plant;

PINNACE_API const char *pinnace_version(void);

/* Errors. The codes are the command's exit codes. */

typedef enum { PINNACE_OK = 0, PINNACE_BAD_INPUT = 2, PINNACE_MACHINE_FAILED = 3 } pinnace_code;

typedef struct {
    pinnace_code code;
    char message[2048];
} pinnace_error;

/* Problems. `overrides` is NULL, or a NULL-ended list of "constant=value". */

/* If there is no file at `path`, it may name a built-in example. */
PINNACE_API pinnace_problem *pinnace_problem_read(const char *path, const char *const *overrides,
                                                  pinnace_error *error);
/* From YAML or JSON text. The files that it names are relative to the working directory. */
PINNACE_API pinnace_problem *pinnace_problem_parse(const char *text, const char *const *overrides,
                                                   pinnace_error *error);
PINNACE_API void pinnace_problem_free(pinnace_problem *problem);

/* NULL past the last. */
PINNACE_API const char *pinnace_problem_warning(const pinnace_problem *problem, int index);
/* The problem as understood, and its optimality system. Release the text with free(). */
PINNACE_API char *pinnace_explain(const pinnace_problem *problem, pinnace_error *error);

/* The built-in files: problems ("heat.yaml") and the tables that they read. NULL past the last. */
PINNACE_API const char *pinnace_example_name(int index);
/* The ".yaml" may be left out. */
PINNACE_API const char *pinnace_example_text(const char *name, pinnace_error *error);

/* Options */

typedef enum { PINNACE_METHOD_PINN, PINNACE_METHOD_GRID } pinnace_method;
typedef enum { PINNACE_PRESET_DEFAULT, PINNACE_PRESET_PAPER } pinnace_preset;
typedef enum { PINNACE_DEVICE_CPU, PINNACE_DEVICE_CUDA } pinnace_device;
typedef enum { PINNACE_PLANT_SURROGATE, PINNACE_PLANT_GRID } pinnace_plant_kind;

typedef struct {
    const char *stage; /* "train", "check", ... */
    long step;
    double seconds;
    double loss, error; /* NaN where there is none */
    const char *note;   /* a sentence instead of figures, or NULL */
} pinnace_progress;

/* Each field but the last three is the command's option of the same name. Strings are not copied. */
typedef struct {
    const char *output; /* the folder for checkpoints and the result; NULL writes nothing */
    double tol, time_limit;
    long seed, threads;
    long iterations; /* negative: no limit */
    pinnace_method method;
    pinnace_preset preset;
    pinnace_device device;
    bool no_check, resume, quiet;
    const char *control;
    const char *surrogate;
    pinnace_plant_kind plant;
    long look_ahead; /* 0: the default */
    const char *name;

    /* Either may be NULL. Both are called on the calling thread. Stopping gives PINNACE_INTERRUPTED. */
    void (*on_progress)(void *listener, const pinnace_progress *progress);
    bool (*wants_stop)(void *listener);
    void *listener;
} pinnace_options;

/* The defaults, and over them the `solver` key of `problem`, which may be NULL. */
PINNACE_API void pinnace_options_default(pinnace_options *options, const pinnace_problem *problem);

/* For bindings, which then need not know the layout: the same defaults, in memory to release with free(). The
 * run stops once *stop is true, which any thread may make it. `on_progress` may be NULL. */
PINNACE_API pinnace_options *pinnace_options_create(const pinnace_problem *problem,
                                                    void (*on_progress)(void *, const pinnace_progress *),
                                                    bool *stop);

/* For front ends: options as text, by their long names. A switch takes "true" or "false". */
typedef struct {
    const char *name;     /* "time-limit" */
    const char *value;    /* "SECONDS", "pinn|grid"; NULL for a switch */
    const char *commands; /* those that take it, apart by spaces */
    const char *help;
} pinnace_option;

/* NULL past the last. */
PINNACE_API const pinnace_option *pinnace_option_at(int index);
/* Fails if `command` has no such option. */
PINNACE_API const pinnace_option *pinnace_option_find(const char *command, const char *name,
                                                      pinnace_error *error);
PINNACE_API bool pinnace_option_set(pinnace_options *options, const pinnace_option *option, const char *value,
                                    pinnace_error *error);

/* Results. Wherever `options` is NULL, the defaults hold. */

typedef enum {
    PINNACE_VERIFIED,
    PINNACE_UNCHECKED,
    PINNACE_INACCURATE,
    PINNACE_INFEASIBLE,
    PINNACE_INTERRUPTED
} pinnace_status;

PINNACE_API pinnace_result *pinnace_solve(const pinnace_problem *problem, const pinnace_options *options,
                                          pinnace_error *error);
/* The states under the control in the CSV file options->control, or under none. */
PINNACE_API pinnace_result *pinnace_simulate(const pinnace_problem *problem, const pinnace_options *options,
                                             pinnace_error *error);
/* These two need a problem with `feedback`. Their results are for pinnace_export, not pinnace_eval. */
PINNACE_API pinnace_result *pinnace_surrogate(const pinnace_problem *problem, const pinnace_options *options,
                                              pinnace_error *error);
PINNACE_API pinnace_result *pinnace_learn(const pinnace_problem *problem, const pinnace_options *options,
                                          pinnace_error *error);
PINNACE_API pinnace_result *pinnace_load(const char *folder, const pinnace_options *options,
                                         pinnace_error *error);
PINNACE_API bool pinnace_save(const pinnace_result *result, const char *folder, pinnace_error *error);
PINNACE_API void pinnace_result_free(pinnace_result *result);

PINNACE_API pinnace_status pinnace_result_status(const pinnace_result *result);
/* NaN if the problem has no cost. */
PINNACE_API double pinnace_result_cost(const pinnace_result *result);
/* The verdict and the main figures, for a reader. */
PINNACE_API const char *pinnace_result_text(const pinnace_result *result);
/* One of the result's files, such as "summary.json", ended by a NUL; or NULL. `size` may be NULL. */
PINNACE_API const char *pinnace_result_file(const pinnace_result *result, const char *name, size_t *size);

/* Inputs are the coordinates, then the parameters. Outputs are the states, controls and adjoints. Each call
 * returns a name, or NULL past the last. `range`, which may be NULL, receives the low and the high end. */
PINNACE_API const char *pinnace_result_input(const pinnace_result *result, int index, double range[2]);
PINNACE_API const char *pinnace_result_output(const pinnace_result *result, int index);

/* outputs[point][output] at inputs[point][input]. Fails on a point outside the ranges. */
PINNACE_API bool pinnace_eval(pinnace_result *result, const double *inputs, size_t point_count,
                              double *outputs, pinnace_error *error);
/* The same at inputs that lie apart: input i of point p is columns[i][p * strides[i]]. */
PINNACE_API bool pinnace_eval_columns(pinnace_result *result, const double *const *columns,
                                      const ptrdiff_t *strides, size_t point_count, double *outputs,
                                      pinnace_error *error);
/* The same from the CSV file at `path` to `out`, in constant memory. */
PINNACE_API bool pinnace_eval_csv(pinnace_result *result, const char *path, FILE *out, pinnace_error *error);

/* Writes NAME.h, NAME.c and NAME_test.c into `folder`. */
PINNACE_API bool pinnace_export(const pinnace_result *result, const char *folder, const char *name,
                                pinnace_error *error);

/* Plants: a problem with `feedback`, stepped one period at a time by one thread. */

typedef struct {
    int readings, parameters, controls; /* how many; readings are each state at each sensor, state by state */
    int history, periods;               /* readings that a policy sees, and periods in the horizon */
    double period;
} pinnace_plant_shape;

/* On the fine grid, or on the surrogate in that folder unless it is NULL. It starts as a reset with seed -1.
 */
PINNACE_API pinnace_plant *pinnace_plant_create(const pinnace_problem *problem, const char *surrogate,
                                                pinnace_error *error);
PINNACE_API void pinnace_plant_free(pinnace_plant *plant);
PINNACE_API pinnace_plant_shape pinnace_plant_describe(const pinnace_plant *plant);
/* The name of a control, or NULL past the last. It may have no levels, and its range may be infinite. */
PINNACE_API const char *pinnace_plant_control(const pinnace_plant *plant, int index, double range[2],
                                              const double **levels, int *level_count);

/* A negative seed gives the initial condition, with parameters at the middle of their ranges; any other a
 * random profile within `starts`, and random parameters. `parameters`, unless it is NULL, sets those instead.
 */
PINNACE_API bool pinnace_plant_reset(pinnace_plant *plant, long seed, const double *parameters,
                                     pinnace_error *error);
PINNACE_API bool pinnace_plant_set_parameters(pinnace_plant *plant, const double *parameters,
                                              pinnace_error *error);
/* Holds the controls for one period. The reward is minus the rate of the running cost at its end. */
PINNACE_API bool pinnace_plant_step(pinnace_plant *plant, const double *controls, double *reward,
                                    pinnace_error *error);
/* The readings, then the parameters. */
PINNACE_API void pinnace_plant_read(const pinnace_plant *plant, double *sensors);

/* MPI. In a build without it, there is only rank 0. */

/* Starts MPI, so call it once, and returns this process's rank. All ranks then call pinnace_solve alike,
 * once, on this thread. Rank 0 gets the result; the others get NULL when it leaves. */
PINNACE_API int pinnace_ranks_join(void);
/* Ends MPI. Every rank that joined must call it. Ranks that still train fail with `reason`, which may be
 * NULL. */
PINNACE_API void pinnace_ranks_leave(const char *reason);

#ifdef __cplusplus
}
#endif
#endif
