#include "api/options.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "api/call.h"
#include "api/problem.h"
#include "base/text.h"

enum { MOST_THREADS = 256, MOST_DEFAULT_THREADS = 16 };

// The C types are bool, an enum in the order of the choices, long, double and const char *.
typedef enum { OPTION_SWITCH, OPTION_CHOICE, OPTION_WHOLE, OPTION_REAL, OPTION_TEXT } OptionType;

typedef struct {
    pinnace_option about;
    OptionType type;
    size_t offset;
    double low, high;
} Option;

#define FIELD(name) offsetof(pinnace_options, name)
#define TRAINING "solve surrogate learn"
#define RUNNING TRAINING " simulate"

// clang-format off
static const Option table[] = {
    {{"output", "DIR", RUNNING " export", "the folder to write; also -o"},
     OPTION_TEXT, FIELD(output), 0, 0},
    {{"tol", "NUMBER", RUNNING, "the relative error wanted in each state and control (default 1e-3)"},
     OPTION_REAL, FIELD(tol), 1e-14, 1},
    {{"method", "pinn|grid", "solve", "a network, or adjoint gradients on a grid (default pinn)"},
     OPTION_CHOICE, FIELD(method), 0, 0},
    {{"preset", "default|paper", TRAINING, "paper: the papers' own networks, optimizers and settings"},
     OPTION_CHOICE, FIELD(preset), 0, 0},
    {{"seed", "N", RUNNING, "for the random numbers (default 0)"},
     OPTION_WHOLE, FIELD(seed), 0, 0x1p53},
    {{"threads", "N", RUNNING " eval", "how many to use (default: one for each core, up to 16)"},
     OPTION_WHOLE, FIELD(threads), 1, MOST_THREADS},
    {{"time-limit", "SECONDS", RUNNING, "end with the best answer so far (default 300)"},
     OPTION_REAL, FIELD(time_limit), 1e-3, 1e9},
    {{"iterations", "N", TRAINING, "stop after N steps"},
     OPTION_WHOLE, FIELD(iterations), 0, 1e15},
    {{"no-check", nullptr, TRAINING, "leave out the check on the grid"},
     OPTION_SWITCH, FIELD(no_check), 0, 0},
    {{"resume", nullptr, "solve", "go on from the checkpoint or result in DIR"},
     OPTION_SWITCH, FIELD(resume), 0, 0},
    {{"device", "cpu|cuda", TRAINING, "where to train (default cpu)"},
     OPTION_CHOICE, FIELD(device), 0, 0},
    {{"control", "CSV", "simulate", "the control's coordinates and values (default: zero)"},
     OPTION_TEXT, FIELD(control), 0, 0},
    {{"surrogate", "DIR", "simulate learn", "a result of `surrogate`, to use as the plant"},
     OPTION_TEXT, FIELD(surrogate), 0, 0},
    {{"plant", "surrogate|grid", "learn", "what to learn on (default: a surrogate, trained unless given)"},
     OPTION_CHOICE, FIELD(plant), 0, 0},
    {{"look-ahead", "N", "learn", "with --preset paper: reward the cost N periods on (default 11)"},
     OPTION_WHOLE, FIELD(look_ahead), 1, 1000},
    {{"name", "NAME", "export", "of the files, and the prefix of what they declare"},
     OPTION_TEXT, FIELD(name), 0, 0},
    {{"quiet", nullptr, RUNNING " explain eval export", "show no progress"},
     OPTION_SWITCH, FIELD(quiet), 0, 0},
};
// clang-format on

static pinnace_options defaults() {
    int cores = omp_get_max_threads();
    return (pinnace_options){.tol = 1e-3,
                             .time_limit = 300,
                             .threads = cores < MOST_DEFAULT_THREADS ? cores : MOST_DEFAULT_THREADS,
                             .iterations = -1};
}

void pinnace_options_default(pinnace_options *options, const pinnace_problem *problem) {
    *options = problem ? problem->defaults : defaults();
}

static bool flag_is_set(void *flag) {
    return __atomic_load_n((bool *)flag, __ATOMIC_RELAXED);
}

pinnace_options *pinnace_options_create(const pinnace_problem *problem,
                                        void (*on_progress)(void *, const pinnace_progress *), bool *stop) {
    pinnace_options *options = malloc(sizeof *options);
    if (!options)
        return nullptr;
    pinnace_options_default(options, problem);
    options->on_progress = on_progress;
    options->wants_stop = stop ? flag_is_set : nullptr;
    options->listener = stop;
    return options;
}

const pinnace_option *pinnace_option_at(int index) {
    return index >= 0 && index < LENGTH(table) ? &table[index].about : nullptr;
}

// The place of `word` in a list like "pinn|grid", or -1. With null, the length of the list.
static int place_in(const char *list, char separator, const char *word) {
    for (int place = 0;; place++) {
        const char *end = strchrnul(list, separator);
        if (word && strlen(word) == (size_t)(end - list) && !strncmp(list, word, end - list))
            return place;
        if (!*end)
            return word ? -1 : place + 1;
        list = end + 1;
    }
}

// The `solver` key, which is asked for with no command, takes all but the names of files.
static bool applies(const Option *option, const char *command) {
    return command ? place_in(option->about.commands, ' ', command) >= 0 : option->type != OPTION_TEXT;
}

// Or null, and then `hint` ends a message.
static const Option *find(Arena *arena, const char *command, const char *name, const char **hint) {
    const char *candidates[LENGTH(table)];
    int count = 0;
    *hint = nullptr;
    for (const Option *option = table; option < table + LENGTH(table); option++) {
        bool named = !strcmp(option->about.name, name);
        if (named && applies(option, command))
            return option;
        if (named)
            *hint = command ? text_format(arena, "; it is for: %s", option->about.commands)
                            : "; give it on the command line";
        if (applies(option, command))
            candidates[count++] = option->about.name;
    }
    const char *nearest = nearest_word(name, candidates, count);
    if (!*hint)
        *hint = nearest ? text_format(arena, "; did you mean `%s%s`?", command ? "--" : "", nearest) : "";
    return nullptr;
}

static const char *wanted(Arena *arena, const Option *option) {
    switch (option->type) {
    case OPTION_SWITCH: return "true or false";
    case OPTION_CHOICE: return text_format(arena, "one of %s", option->about.value);
    case OPTION_WHOLE:
        return text_format(arena, "a whole number from %.0f to %.0f", option->low, option->high);
    case OPTION_REAL: return text_format(arena, "a number from %g to %g", option->low, option->high);
    default: return "a name";
    }
}

static bool in_range(const Option *option, double number) {
    return number >= option->low && number <= option->high &&
           (option->type == OPTION_REAL || number == floor(number));
}

static bool store(pinnace_options *options, const Option *option, const char *text) {
    void *field = (char *)options + option->offset;
    char *end;
    double number = strtod(text, &end);
    int place = place_in(option->about.value ? option->about.value : "false|true", '|', text);
    bool is_number = *text && !*end && in_range(option, number);
    if (option->type == OPTION_SWITCH && place >= 0)
        *(bool *)field = place;
    else if (option->type == OPTION_CHOICE && place >= 0)
        *(int *)field = place;
    else if (option->type == OPTION_WHOLE && is_number)
        *(long *)field = (long)number;
    else if (option->type == OPTION_REAL && is_number)
        *(double *)field = number;
    else if (option->type == OPTION_TEXT && *text)
        *(const char **)field = text;
    else
        return false;
    return true;
}

static bool holds_valid(const pinnace_options *options, const Option *option) {
    const void *field = (const char *)options + option->offset;
    switch (option->type) {
    case OPTION_CHOICE:
        return *(const int *)field >= 0 && *(const int *)field < place_in(option->about.value, '|', nullptr);
    case OPTION_WHOLE:
        return in_range(option, (double)*(const long *)field) ||
               (field == &options->iterations && options->iterations < 0) ||
               (field == &options->look_ahead && !options->look_ahead);
    case OPTION_REAL: return in_range(option, *(const double *)field);
    default: return true;
    }
}

pinnace_options options_of_problem(Arena *arena, const Problem *problem) {
    pinnace_options options = defaults();
    for (int i = 0; problem && i < problem->setting_count; i++) {
        const Setting *setting = &problem->settings[i];
        const char *hint;
        const Option *option = find(arena, nullptr, setting->name, &hint);
        if (!option)
            problem_fail(problem, setting->origin, "`solver` has no key `%s`%s", setting->name, hint);
        if (!store(&options, option, setting->value))
            problem_fail(problem, setting->origin, "`%s` must be %s, not `%s`", setting->name,
                         wanted(arena, option), setting->value);
    }
    return options;
}

pinnace_options options_checked(Arena *arena, const pinnace_options *options,
                                const pinnace_problem *problem) {
    pinnace_options checked;
    pinnace_options_default(&checked, problem);
    checked = options ? *options : checked;
    for (const Option *option = table; option < table + LENGTH(table); option++)
        if (!holds_valid(&checked, option))
            fail(ERROR_INPUT, "--%s must be %s", option->about.name, wanted(arena, option));
    return checked;
}

typedef struct {
    const char *command, *name, *value;
    const Option *option;
    pinnace_options *options;
} Request;

static void find_requested(Arena *arena, void *context) {
    Request *request = context;
    const char *hint;
    request->option = find(arena, request->command, request->name, &hint);
    if (!request->option)
        fail(ERROR_INPUT, "`%s` has no option --%s%s", request->command, request->name, hint);
}

const pinnace_option *pinnace_option_find(const char *command, const char *name, pinnace_error *error) {
    Request request = {.command = command, .name = name};
    return api_call(find_requested, &request, 0, false, error) ? &request.option->about : nullptr;
}

static void set_requested(Arena *arena, void *context) {
    const Request *request = context;
    if (!store(request->options, request->option, request->value))
        fail(ERROR_INPUT, "--%s must be %s, not `%s`", request->option->about.name,
             wanted(arena, request->option), request->value);
}

bool pinnace_option_set(pinnace_options *options, const pinnace_option *option, const char *value,
                        pinnace_error *error) {
    Request request = {.value = value, .option = (const Option *)option, .options = options};
    return api_call(set_requested, &request, 0, false, error);
}
