// The command line, read against the library's table of options.
#pragma once

#include "pinnace.h"

enum { MOST_OPERANDS = 2, MOST_OPTIONS = 512 };

typedef struct Arguments Arguments;

typedef struct {
    const char *name;
    const char *usage; // what follows the name
    const char *help;
    int least_operands, most_operands;
    bool reads_problem;                 // so it takes --set
    int (*run)(const Arguments *given); // returns the exit code
    pinnace_result *(*compute)(const pinnace_problem *, const pinnace_options *, pinnace_error *); // or null
} Command;

struct Arguments {
    const Command *command;
    int operand_count, override_count, setting_count;
    const char *operands[MOST_OPERANDS];
    const char *overrides[MOST_OPTIONS + 1]; // ended by null
    struct {
        const pinnace_option *option;
        const char *value;
    } settings[MOST_OPTIONS];
};

// `words` follow the command's name, and end with null. Exits on a mistake, or after --help.
void arguments_read(Arguments *given, const Command *command, char **words);

// The command line over the problem's `solver` key over the defaults. `problem` may be null.
pinnace_options arguments_options(const Arguments *given, const pinnace_problem *problem);

void print_command_help(const Command *command);
[[noreturn]] void exit_with_usage(const Command *command, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
