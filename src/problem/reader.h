// What the stages of problem_parse share: the file's tree, its names, and ways to read values from it.
#pragma once

#include "base/text.h"
#include "problem/capacity.h"
#include "problem/origin.h"
#include "problem/samples.h"
#include "problem/yaml_tree.h"

typedef enum {
    NAME_CONSTANT,
    NAME_COORDINATE,
    NAME_PARAMETER,
    NAME_STATE,
    NAME_CONTROL,
    NAME_UNKNOWN,
    NAME_TABLE,
    NAME_DEFINITION,
} NameKind;

typedef struct {
    NameKind kind;
    int index;         // among its kind
    Origin origin;     // its text is the name
    const Node *value; // null for a name in a list
    bool needs_face;   // a definition that holds a normal derivative
} Name;

typedef struct {
    Arena *arena;
    Problem *problem;
    ExprPool *pool;
    const Node *root;
    int name_count;
    Name *names;
    NameKind reading; // the kind of name whose values are being read
    int total_size;   // of every formula so far
    size_t table_bytes;
    const Expr **residuals; // [state] left - right, with derivatives carried out
    Orders *highest_orders; // [state] in any equation
} Reader;

// The stages, in order.
void declare_names(Reader *reader);
void read_constants(Reader *reader);
void read_inputs(Reader *reader);
void read_fields(Reader *reader);
void read_unknowns(Reader *reader);
void read_tables(Reader *reader);
void read_definitions(Reader *reader);
void read_equations(Reader *reader);
void read_conditions(Reader *reader);
void read_costs(Reader *reader);
void read_data(Reader *reader);
void read_feedback(Reader *reader);
void check_sanity(Reader *reader);
void find_breaks(Reader *reader);

// The tree (values.c)

// The value of a key, or null. `map` may be null.
const Node *node_value(const Node *map, const char *key);
const Node *require_value(const Reader *reader, const Node *map, const char *key, const char *example);
// A mapping or a list as `example` shows; an empty one for null. A lone item stands for a list of one.
const Node *as_map(const Reader *reader, const Node *node, const char *example);
const Node *as_list(const Reader *reader, const Node *node, const char *example);
const char *as_text(const Reader *reader, const Node *node, const char *example);
// The index of the node's text among `words`. `what` names them: "key", "state".
int choose_word(const Reader *reader, const Node *node, const char *what, const char *const *words,
                int count);
// Each key is one of `keys`, and comes once.
void check_keys(const Reader *reader, const Node *map, const char *what, const char *const *keys, int count);
double read_number(Reader *reader, const Node *node);
int read_count(Reader *reader, const Node *node, int least, int most);
// [low, high]. They may be equal if `may_be_point`.
void read_range(Reader *reader, const Node *node, bool may_be_point, double *low, double *high);
// In [0, 1,500] the second comma was probably meant as part of a number.
void warn_of_tight_comma(const Reader *reader, const Node *list);
int read_coordinate(const Reader *reader, const Node *node);

// Names (names.c)

const Name *find_name(const Reader *reader, const char *name, size_t length);
const char *name_kind_word(NameKind kind);
void bind_name(Reader *reader, const char *name, const Expr *meaning);

// Formulas (formulas.c)

// A formula or a relation. On a face, `y_n` has a meaning; `place` may be null.
Parsed read_parsed(Reader *reader, Origin origin, const Place *place);
const Expr *read_formula(Reader *reader, const Node *node, const Place *place);
// One of the inputs in `coordinates`, and parameters, alone.
const Expr *read_known_formula(Reader *reader, const Node *node, uint32_t coordinates);
// Refuses text that holds several relations with no list marks.
void check_one_relation(const Reader *reader, const Node *node);
// Counts work on a formula against the limits.
void charge_size(Reader *reader, Origin origin, const Expr *e, int times);
// With derivatives carried out, after refusing those that are not supported.
const Expr *expand_checked(Reader *reader, Origin origin, const Expr *e);
// With every derivative of a field set to zero.
const Expr *without_derivatives(ExprPool *pool, const Expr *expanded);
ExprList nodes_of(const Reader *reader, const Expr *e, ExprKind kind);
bool holds_leaf(const Expr *e, ExprKind kind, int index);
// The coordinates that stand in it, as bits.
uint32_t coordinates_in(const Reader *reader, const Expr *e);
const char *print_formula(const Reader *reader, const Expr *e);

// Places (places.c)

// `boundary` gives a place for each face.
typedef struct {
    bool is_boundary;
    int count;
    Place *items;
} Places;

Places read_places(Reader *reader, const Node *key);
Place face_place(const Problem *problem, int coordinate, int side);
// 0 or 1 if the place lies on that end of the coordinate, else -1.
int place_side(const Problem *problem, const Place *place, int coordinate);
// Not time, a periodic coordinate or the axis.
bool is_face(const Problem *problem, int coordinate, int side);
// `value` moved onto an end that it misses only by rounding; NaN if it lies outside.
double snap_into(const Input *input, double value, double tolerance);

// Samples (samples.c)

// Refuses a formula whose known parts are not finite inside the place.
void check_finite(const Reader *reader, Origin origin, const Expr *expanded, const Place *place);

// Which faces need conditions (faces.c)

void check_faces(Reader *reader);
// The coefficient of a derivative in a state's equation, over that of its time derivative.
const Expr *relative_coefficient(const Reader *reader, int state, int coordinate, int order);
