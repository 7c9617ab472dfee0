// Places: `domain`, `boundary`, and coordinates held at values.
#include <math.h>
#include <string.h>

#include "problem/reader.h"

constexpr double ROUNDING = 1e-9;

Place face_place(const Problem *problem, int coordinate, int side) {
    Place place = {.fixed = 1U << coordinate};
    place.at[coordinate] = side ? problem->inputs[coordinate].high : problem->inputs[coordinate].low;
    return place;
}

Place condition_place(const Problem *problem, const Condition *condition) {
    return face_place(problem, condition->coordinate, condition->side);
}

int place_side(const Problem *problem, const Place *place, int coordinate) {
    if (!(place->fixed >> coordinate & 1))
        return -1;
    const Input *input = &problem->inputs[coordinate];
    return place->at[coordinate] == input->low ? 0 : place->at[coordinate] == input->high ? 1 : -1;
}

bool is_face(const Problem *problem, int coordinate, int side) {
    const Input *input = &problem->inputs[coordinate];
    bool is_axis = coordinate == problem->radius && side == 0 && input->low == 0;
    return coordinate != problem->time && !input->periodic && !is_axis;
}

bool place_is_point(const Problem *problem, const Place *place) {
    return place->fixed == (1U << problem->coordinate_count) - 1;
}

bool place_equal(const Place *a, const Place *b) {
    for (int c = 0; c < MAX_COORDINATES; c++)
        if ((a->fixed >> c & 1) && a->at[c] != b->at[c])
            return false;
    return a->fixed == b->fixed;
}

const char *place_print(Arena *arena, const Problem *problem, const Place *place) {
    Text text = {.arena = arena};
    for (int c = 0; c < problem->coordinate_count; c++)
        if (place->fixed >> c & 1)
            text_add(&text, "%s%s = %.10g", text.length ? ", " : "", problem->inputs[c].name, place->at[c]);
    return text.length ? text.data : "domain";
}

double snap_into(const Input *input, double value, double tolerance) {
    double width = input->high - input->low;
    if (value < input->low - tolerance * width || value > input->high + tolerance * width)
        return NAN;
    if (value <= input->low + ROUNDING * width)
        return input->low;
    return value >= input->high - ROUNDING * width ? input->high : value;
}

// Reads `x = L` into the place.
static void fix_coordinate(Reader *reader, Origin origin, Place *place) {
    const Problem *problem = reader->problem;
    if (strpbrk(origin.text, "<>[") || strstr(origin.text, "≤") || strstr(origin.text, "≥"))
        problem_fail(problem, origin,
                     "part of a face or of the domain as a place is not supported yet; use the whole, with "
                     "`if(x < 0.5, ..., ...)` in the formula");
    if (!strchr(origin.text, '=')) {
        const char *nearest = nearest_word(origin.text, (const char *const[]){"domain", "boundary"}, 2);
        if (nearest && strcmp(nearest, origin.text) != 0)
            problem_fail(problem, origin, "unknown place `%.80s`; did you mean `%s`?", origin.text, nearest);
        problem_fail(
            problem, origin,
            "unknown place `%.80s`; write `domain`, `boundary`, or a coordinate's value, like `%s = %g`",
            origin.text, problem->inputs[0].name, problem->inputs[0].low);
    }
    Parsed parsed = read_parsed(reader, origin, nullptr);
    int c = parsed.left->index;
    if (!parsed.comparison || parsed.left->kind != EXPR_INPUT || c >= problem->coordinate_count ||
        coordinates_in(reader, parsed.right))
        problem_fail(
            problem, origin,
            "a place holds a coordinate at a value, like `%s = %g`; domains other than boxes are not "
            "supported yet",
            problem->inputs[0].name, problem->inputs[0].low);
    if (parsed.right->uses)
        problem_fail(problem, origin, "a place must be fixed by constants: a free %s is not supported yet",
                     c == problem->time ? "final time" : "position");
    const Input *input = &problem->inputs[c];
    double value = expr_value(parsed.right, nullptr, nullptr);
    if (place->fixed >> c & 1)
        problem_fail(problem, origin, "`%s` is fixed twice: commas intersect places. Give each its own entry",
                     input->name);
    place->fixed |= 1U << c;
    place->at[c] = snap_into(input, value, ROUNDING);
    if (isnan(place->at[c]))
        problem_fail(problem, origin, "%s = %.10g is outside the domain, where %s runs from %.10g to %.10g",
                     input->name, value, input->name, input->low, input->high);
    if (c == problem->time && place_side(problem, place, c) < 0)
        problem_fail(
            problem, origin,
            "a time inside the horizon as a place is not supported yet; use t = %.10g or t = %.10g, or "
            "a weight that varies with t",
            input->low, input->high);
}

static Places faces_within(const Reader *reader, const Node *key, const Place *place) {
    const Problem *problem = reader->problem;
    Places places = {.is_boundary = true};
    for (int c = 0; c < problem->coordinate_count; c++)
        for (int side = 0; side < 2; side++)
            if (is_face(problem, c, side) && !(place->fixed >> c & 1)) {
                Place face = *place;
                face.fixed |= 1U << c;
                face.at[c] = face_place(problem, c, side).at[c];
                PUSH(reader->arena, places.items, places.count, face);
            }
    if (!places.count)
        problem_fail(problem, key->origin,
                     "this domain has no faces, so `boundary` is nowhere; remove the entry");
    return places;
}

Places read_places(Reader *reader, const Node *key) {
    const char *text = key->origin.text;
    Place place = {0};
    bool is_boundary = false;
    for (size_t start = 0, end = 0; strcmp(text, "domain") != 0 && (!end || text[end - 1]); start = ++end) {
        start += strspn(text + start, " ");
        for (int open = 0; text[end] && (open > 0 || text[end] != ','); end++)
            open += (text[end] == '(' || text[end] == '[') - (text[end] == ')' || text[end] == ']');
        Origin piece = key->origin;
        piece.column += count_characters(text, text + start);
        piece.text = text_format(reader->arena, "%.*s", (int)(end - start), text + start);
        if (!is_boundary && strcmp(piece.text, "boundary") == 0)
            is_boundary = true;
        else
            fix_coordinate(reader, piece, &place);
    }
    return is_boundary ? faces_within(reader, key, &place)
                       : (Places){.count = 1, .items = COPY(reader->arena, Place, &place, 1)};
}
