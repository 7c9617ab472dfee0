// A problem file, parsed and checked. It is all that the network and the grid share.
#pragma once

#include "formula/parse.h"

// Where something stands in the problem file, for messages.
typedef struct {
    int line, column; // from 1
    const char *text; // as written
} Origin;

// A coordinate or a parameter.
typedef struct {
    const char *name;
    double low, high;
    bool periodic;
} Input;

// The part of the domain where each coordinate in `fixed` has its value in `at`. Ends are exactly low or
// high.
typedef struct {
    uint32_t fixed;
    double at[MAX_COORDINATES];
} Place;

typedef struct {
    const char *name;
    uint32_t of;       // the coordinates that it depends on
    double min, max;   // infinite where free
    const Expr *guess; // of the inputs, or null
    int level_count;
    double *levels;
    Origin origin;
} Control;

typedef struct {
    const char *name;
    double guess, min, max;
    Origin origin;
} Unknown;

// left = right. Equation s belongs to state s.
typedef struct {
    const Expr *left, *right;
    Origin origin;
} Equation;

// left = right on the start, the end or one face. `boundary` is spelt out face by face, and y_n as ±y_x.
typedef struct {
    int coordinate;
    int side; // 0 at low, 1 at high
    int state;
    const Expr *left, *right;
    Origin origin;
} Condition;

// A cost: `formula` is integrated over the place, with the geometry's weight. A limit: formula <= 0 there.
typedef struct {
    Place place;
    const Expr *formula;
    Origin origin;
} Placed;

// A value of a coordinate, inside its range, at which a formula of the problem is not smooth.
typedef struct {
    int coordinate;
    double at;
    bool jumps;   // otherwise it only kinks
    bool in_flux; // it jumps inside `div` or `diff`
} Break;

typedef struct {
    int state;
    double value;
    double at[MAX_COORDINATES];
} Measurement;

typedef struct {
    double period;
    int history;
    int sensor_count;
    double *sensors;                // [sensor][coordinate]; time's entry is unused
    double *start_low, *start_high; // [state]
} Feedback;

typedef struct {
    const char *name, *value;
    Origin origin;
} Setting;

typedef struct {
    const char *name; // as the problem file spells it
    const char *bytes;
    size_t size;
} Attachment;

// Enough to parse a problem again, anywhere.
typedef struct {
    const char *name; // for messages
    const char *text;
    size_t size;
    const char *folder; // of the files that it names; null if only attachments may be used
    int override_count;
    const char **overrides; // "name=value"
    int attachment_count;
    Attachment *attachments;
} ProblemSource;

// Fields are numbered: states, then controls, then one adjoint for each state.
typedef struct {
    ExprPool *pool;
    ProblemSource source; // with every file that it names attached
    const char *title;    // "" if none
    Scope scope;          // also names the adjoints, `y_adj`

    int coordinate_count, input_count;
    Input *inputs;
    int time, radius; // coordinates, or -1
    int radial_power; // integrals carry the weight r^radial_power (see problem_volume_weight)

    int state_count, control_count;
    int field_count;          // adjoints count only where there are controls and a cost
    const char **field_names; // [2*state_count + control_count], as are the next two
    uint32_t *coordinates_of;
    const Expr **exact; // null where not given
    Control *controls;
    Equation *equations;

    int condition_count, cost_count, limit_count, break_count, unknown_count, measurement_count;
    Condition *conditions;
    Placed *costs, *limits;
    Break *breaks; // sorted by coordinate, then position
    Unknown *unknowns;
    Measurement *measurements;
    const Feedback *feedback; // or null

    int setting_count, warning_count;
    Setting *settings; // the `solver` key, unchecked
    const char **warnings;
} Problem;

// Fails with `file:line:column`, the line, a caret, the cause and the fix.
const Problem *problem_parse(Arena *arena, const ProblemSource *source);
ProblemSource problem_source_read(Arena *arena, const char *path);
[[noreturn]] void problem_fail(const Problem *problem, Origin origin, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// 1, 2*pi*r or 4*pi*r^2.
const Expr *problem_volume_weight(const Problem *problem);
// What a cost at `place` is multiplied by: that, but 1 at a single point and on the axis, where it would
// vanish.
const Expr *problem_cost_weight(const Problem *problem, const Place *place);
// Or null.
const Condition *problem_condition(const Problem *problem, int state, int coordinate, int side);
Place condition_place(const Problem *problem, const Condition *condition);
bool place_is_on_axis(const Problem *problem, const Place *place);
bool place_is_point(const Problem *problem, const Place *place);
bool place_equal(const Place *a, const Place *b);
// "domain", "x = 0, t = 1".
const char *place_print(Arena *arena, const Problem *problem, const Place *place);

static inline int problem_control_field(const Problem *problem, int control) {
    return problem->state_count + control;
}

static inline int problem_adjoint_field(const Problem *problem, int state) {
    return problem->state_count + problem->control_count + state;
}
