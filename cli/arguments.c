#include "arguments.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 64 };

void exit_with_usage(const Command *command, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("pinnace: ", stderr);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fprintf(stderr, "\nusage: pinnace %s %s\n`pinnace %s --help` says more.\n", command->name, command->usage,
            command->name);
    exit(PINNACE_BAD_INPUT);
}

static void print_option(const char *name, const char *value, const char *help) {
    int width = printf("  --%s %s", name, value ? value : "");
    printf("%*s%s\n", width < 26 ? 26 - width : 1, "", help);
}

void print_command_help(const Command *command) {
    printf("usage: pinnace %s %s\n\n%s.\n\n", command->name, command->usage, command->help);
    const pinnace_option *option;
    for (int i = 0; (option = pinnace_option_at(i)); i++)
        if (pinnace_option_find(command->name, option->name, nullptr))
            print_option(option->name, option->value, option->help);
    if (command->reads_problem)
        print_option("set", "NAME=VALUE", "override a constant; may be repeated");
    print_option("help", nullptr, "show this");
}

// Takes `--name value`, `--name=value` or `-o value`. Returns the number of words used.
static int read_option(Arguments *given, char **words) {
    const Command *command = given->command;
    const char *word = strcmp(words[0], "-o") ? words[0] : "--output", *equals = strchr(word, '=');
    if (word[1] != '-')
        exit_with_usage(command, "`%s` has no option %s", command->name, word);
    char name[LONGEST_NAME];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word + 2, "="), word + 2);

    pinnace_error error;
    bool is_override = command->reads_problem && !strcmp(name, "set");
    const pinnace_option *option = is_override ? nullptr : pinnace_option_find(command->name, name, &error);
    if (!option && !is_override)
        exit_with_usage(command, "%s", error.message);
    bool takes_next = !equals && (is_override || option->value);
    const char *value = equals ? equals + 1 : takes_next ? words[1] : "true";
    if (!value || (takes_next && !strncmp(value, "--", 2)))
        exit_with_usage(command, "%s needs a value: %s", words[0],
                        is_override ? "NAME=VALUE" : option->value);
    if (given->override_count + given->setting_count == MOST_OPTIONS)
        exit_with_usage(command, "at most %d options can be given", MOST_OPTIONS);

    if (is_override) {
        given->overrides[given->override_count++] = value;
    } else {
        given->settings[given->setting_count].option = option;
        given->settings[given->setting_count++].value = value;
    }
    return 1 + takes_next;
}

void arguments_read(Arguments *given, const Command *command, char **words) {
    *given = (Arguments){.command = command};
    bool options_ended = false;
    while (*words) {
        const char *word = *words;
        if (options_ended || word[0] != '-' || !word[1]) {
            if (given->operand_count == command->most_operands)
                exit_with_usage(command, "`%s` is one word too many", word);
            given->operands[given->operand_count++] = strcmp(*words++, "-") ? word : "/dev/stdin";
        } else if (!strcmp(word, "--")) {
            options_ended = true;
            words++;
        } else if (!strcmp(word, "--help") || !strcmp(word, "-h")) {
            print_command_help(command);
            exit(0);
        } else {
            words += read_option(given, words);
        }
    }
    if (given->operand_count < command->least_operands)
        exit_with_usage(command, "`%s` needs more", command->name);
}

pinnace_options arguments_options(const Arguments *given, const pinnace_problem *problem) {
    pinnace_options options;
    pinnace_error error;
    pinnace_options_default(&options, problem);
    for (int i = 0; i < given->setting_count; i++)
        if (!pinnace_option_set(&options, given->settings[i].option, given->settings[i].value, &error))
            exit_with_usage(given->command, "%s", error.message);
    return options;
}
