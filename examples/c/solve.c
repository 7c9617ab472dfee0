/* Solves a small control problem with the installed library, and prints the control.
 *
 *     cc solve.c $(pkg-config --cflags --libs pinnace) */
#include <pinnace.h>

static const char text[] = "domain: {t: [0, 1]}\n"
                           "states: [y]\n"
                           "controls: [u]\n"
                           "equations: [y_t = y/2 + u]\n"
                           "conditions: {t = 0: y = 1}\n"
                           "minimize: {domain: y^2 + u^2/2}\n";

int main(void) {
    pinnace_error error;
    pinnace_options options;
    pinnace_problem *problem = pinnace_problem_parse(text, NULL, &error);
    pinnace_options_default(&options, problem);
    options.tol = 1e-5;
    pinnace_result *result = problem ? pinnace_solve(problem, &options, &error) : NULL;

    double times[] = {0, 0.5, 1}, fields[3][3]; /* y, u and y_adj at each time */
    if (result && pinnace_eval(result, times, 3, fields[0], &error)) {
        fputs(pinnace_result_text(result), stdout);
        for (int i = 0; i < 3; i++)
            printf("u(%g) = %.4f\n", times[i], fields[i][1]);
    } else {
        fprintf(stderr, "%s\n", error.message);
    }
    pinnace_result_free(result);
    pinnace_problem_free(problem);
    return (int)error.code;
}
