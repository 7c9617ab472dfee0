// The `pinnace` command.
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "arguments.h"
#include "progress.h"

enum { EXIT_MISSED = 1, EXIT_INTERRUPTED = 130 };

static int tell(const pinnace_error *error) {
    if (error->code)
        fprintf(stderr, "%s\n", error->message);
    pinnace_ranks_leave(error->message);
    return error->code;
}

static void list_examples() {
    const char *name;
    for (int i = 0; (name = pinnace_example_name(i)); i++) {
        const char *ending = strstr(name, ".yaml"),
                   *title = strstr(pinnace_example_text(name, nullptr), "title: ");
        title = title ? title + strlen("title: ") : "";
        if (ending)
            printf("%-18.*s %.*s\n", (int)(ending - name), name, (int)strcspn(title, "\n"), title);
    }
}

static int run_example(const Arguments *given) {
    if (!given->operand_count) {
        list_examples();
        return 0;
    }
    pinnace_error error;
    const char *text = pinnace_example_text(given->operands[0], &error), *name;
    if (!text)
        return tell(&error);
    fputs(text, stdout);
    for (int i = 0; (name = pinnace_example_name(i)); i++)
        if (strstr(name, ".csv") && strstr(text, name))
            fprintf(stderr, "note: it reads a table; save that beside it with `pinnace example %s > %s`\n",
                    name, name);
    return 0;
}

// Exits if the problem or an option is bad.
static pinnace_problem *read_problem(const Arguments *given, pinnace_options *options) {
    pinnace_error error;
    pinnace_problem *problem = pinnace_problem_read(given->operands[0], given->overrides, &error);
    if (!problem)
        exit(tell(&error));
    const char *warning;
    for (int i = 0; (warning = pinnace_problem_warning(problem, i)); i++)
        fprintf(stderr, "%s\n", warning);
    *options = arguments_options(given, problem);
    return problem;
}

static int run_explain(const Arguments *given) {
    pinnace_options options;
    pinnace_error error;
    pinnace_problem *problem = read_problem(given, &options);
    char *text = pinnace_explain(problem, &error);
    if (text)
        fputs(text, stdout);
    free(text);
    pinnace_problem_free(problem);
    return tell(&error);
}

static int exit_code(pinnace_status status) {
    switch (status) {
    case PINNACE_VERIFIED:
    case PINNACE_UNCHECKED: return 0;
    case PINNACE_INTERRUPTED: return EXIT_INTERRUPTED;
    default: return EXIT_MISSED;
    }
}

static int run_computation(const Arguments *given) {
    if (!arguments_options(given, nullptr).output)
        exit_with_usage(given->command, "name a folder for the result with -o");
    pinnace_options options;
    pinnace_error error;
    Display display;
    pinnace_problem *problem = read_problem(given, &options);
    progress_start(&display, &options);
    pinnace_result *result = given->command->compute(problem, &options, &error);
    progress_clear(&display);
    pinnace_problem_free(problem);
    if (!result)
        return tell(&error);
    int code = exit_code(pinnace_result_status(result));
    fputs(pinnace_result_text(result), stdout);
    if (code != EXIT_INTERRUPTED)
        printf("The result is in %s; report.html shows it.\n", options.output);
    pinnace_result_free(result);
    return code;
}

// Exits if it cannot.
static pinnace_result *load_result(const char *folder, const pinnace_options *options) {
    pinnace_error error;
    pinnace_result *result = pinnace_load(folder, options, &error);
    if (!result)
        exit(tell(&error));
    const char *verdict = pinnace_result_text(result);
    if (exit_code(pinnace_result_status(result)))
        fprintf(stderr, "warning: %s is %.*s\n", folder, (int)strcspn(verdict, "\n"), verdict);
    return result;
}

static int run_eval(const Arguments *given) {
    pinnace_options options = arguments_options(given, nullptr);
    pinnace_error error;
    pinnace_result *result = load_result(given->operands[0], &options);
    pinnace_eval_csv(result, given->operands[1], stdout, &error);
    clearerr(stdout); // a failure to write is in `error`
    pinnace_result_free(result);
    return tell(&error);
}

static int run_export(const Arguments *given) {
    pinnace_options options = arguments_options(given, nullptr);
    if (!options.output || !options.name)
        exit_with_usage(given->command, "`export` needs both -o and --name");
    pinnace_error error;
    pinnace_result *result = load_result(given->operands[0], &options);
    if (pinnace_export(result, options.output, options.name, &error))
        printf("Wrote %1$s.h, %1$s.c and %1$s_test.c in %2$s.\n", options.name, options.output);
    pinnace_result_free(result);
    return tell(&error);
}

// clang-format off
static const Command commands[] = {
    {"example", "[NAME]", "List the built-in examples, or print one",
     0, 1, false, run_example, nullptr},
    {"explain", "FILE", "Print the problem as understood, and its optimality system",
     1, 1, true, run_explain, nullptr},
    {"solve", "FILE -o DIR", "Find the state, control and adjoint, and check them on a grid",
     1, 1, true, run_computation, pinnace_solve},
    {"eval", "DIR POINTS.csv", "Print a result's fields at the points of a table",
     2, 2, false, run_eval, nullptr},
    {"simulate", "FILE -o DIR", "Run the equations under a given control",
     1, 1, true, run_computation, pinnace_simulate},
    {"surrogate", "FILE -o DIR", "Train a network that predicts a plant one period ahead",
     1, 1, true, run_computation, pinnace_surrogate},
    {"learn", "FILE -o DIR", "Learn a feedback policy, and score it on a grid beside three baselines",
     1, 1, true, run_computation, pinnace_learn},
    {"export", "DIR -o FOLDER --name NAME", "Write a result as plain C",
     1, 1, false, run_export, nullptr},
    {0},
};
// clang-format on

static void print_help(FILE *out) {
    fputs("Pinnace finds the optimal control of a differential equation that is stated as formulas.\n\n"
          "usage: pinnace COMMAND ...\n\n",
          out);
    for (const Command *command = commands; command->name; command++)
        fprintf(out, "  %-9s %-26s %s\n", command->name, command->usage, command->help);
    fputs("\n`pinnace COMMAND --help` lists a command's options. To start:\n\n"
          "  pinnace example heat > heat.yaml\n"
          "  pinnace solve heat.yaml -o heat\n",
          out);
}

static const Command *find_command(const char *name) {
    for (const Command *command = commands; name && command->name; command++)
        if (!strcmp(command->name, name))
            return command;
    return nullptr;
}

static void leave_as_first_rank() {
    pinnace_ranks_leave(nullptr);
}

// mpirun would answer any other exit code by killing rank 0, which has the result or the message.
static void leave_as_later_rank() {
    pinnace_ranks_leave(nullptr);
    _Exit(0);
}

static void join_ranks() {
    bool is_first = pinnace_ranks_join() == 0;
    atexit(is_first ? leave_as_first_rank : leave_as_later_rank);
    if (!is_first && !(freopen("/dev/null", "w", stdout) && freopen("/dev/null", "w", stderr)))
        exit(PINNACE_MACHINE_FAILED);
}

static int run(const char *first, char **rest) {
    const Command *command = find_command(first);
    if (command) {
        if (command->compute)
            join_ranks();
        Arguments given;
        arguments_read(&given, command, rest);
        return command->run(&given);
    }
    if (!strcmp(first, "--version")) {
        printf("pinnace %s\n", pinnace_version());
        return 0;
    }
    if (strcmp(first, "help") != 0 && strcmp(first, "--help") != 0 && strcmp(first, "-h") != 0) {
        fprintf(stderr, "pinnace: there is no command `%s`\n\n", first);
        print_help(stderr);
        return PINNACE_BAD_INPUT;
    }
    command = find_command(*rest);
    if (command)
        print_command_help(command);
    else
        print_help(stdout);
    return 0;
}

int main(int count, char **words) {
    if (count < 2) {
        print_help(stderr);
        return PINNACE_BAD_INPUT;
    }
    signal(SIGXFSZ, SIG_IGN); // a limit on file size is then a write that fails, and is told
    int code = run(words[1], words + 2);
    if ((fflush(stdout) || ferror(stdout)) && errno != EPIPE) {
        fprintf(stderr, "pinnace: cannot write to standard output: %s\n", strerror(errno));
        return code ? code : PINNACE_MACHINE_FAILED;
    }
    return code;
}
