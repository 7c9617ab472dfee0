#include "kernel/channels.h"

#include "formula/calculus.h"

// The coordinates of a derivative, the lower first; -1 where there is none.
typedef struct {
    int a, b;
} Directions;

static Directions directions_of(Orders orders) {
    Directions directions = {-1, -1};
    for (int c = 0; c < MAX_COORDINATES; c++)
        for (int k = 0; k < orders.along[c]; k++)
            *(directions.a < 0 ? &directions.a : &directions.b) = c;
    return directions;
}

// The coordinate along which `node` is a field of the network differentiated twice, or -1.
static int doubled_coordinate(const Network *network, const Expr *node) {
    if (node->kind != EXPR_FIELD || !network_has_field(network, node->index))
        return -1;
    Directions directions = directions_of(node->orders);
    return directions.a == directions.b ? directions.a : -1;
}

typedef struct {
    ExprPool *pool;
    const Network *network;
    const Expr **formulas;
    int count;
    ExprList nodes;
    int leaders[MAX_COORDINATES]; // the first coordinate of the sum that each belongs to
} Sums;

// Derivatives cannot tell how a step function depends on its argument.
static bool is_under_a_step(const Sums *sums, const Expr *field) {
    for (int i = 0; i < sums->nodes.count; i++) {
        const Expr *node = sums->nodes.items[i];
        bool steps = node->kind == EXPR_LESS || node->kind == EXPR_LESS_EQUAL || node->kind == EXPR_SIGN ||
                     node->kind == EXPR_TABLE;
        if (steps && expr_contains(sums->pool, node, field))
            return true;
    }
    return false;
}

// Whether every formula has the same slope with respect to f_aa as to f_bb, for each field f.
static bool enter_as_sum(const Sums *sums, int a, int b) {
    ExprPool *pool = sums->pool;
    for (int i = 0; i < sums->nodes.count; i++) {
        const Expr *field = sums->nodes.items[i];
        int coordinate = doubled_coordinate(sums->network, field);
        if (coordinate != a && coordinate != b)
            continue;
        if (is_under_a_step(sums, field))
            return false;
        Orders orders = {0};
        orders.along[coordinate == a ? b : a] = 2;
        const Expr *other = expr_field(pool, field->index, orders);
        for (int j = 0; j < sums->count; j++) {
            const Expr *difference = expr_sub(pool, expr_partial(pool, sums->formulas[j], field),
                                              expr_partial(pool, sums->formulas[j], other));
            if (!expr_is_zero(expr_simplify(pool, difference)))
                return false;
        }
    }
    return true;
}

static const Expr *drop_follower(void *context, const Expr *node) {
    const Sums *sums = context;
    int coordinate = doubled_coordinate(sums->network, node);
    return coordinate >= 0 && sums->leaders[coordinate] != coordinate ? expr_number(sums->pool, 0) : nullptr;
}

static void collapse_sums(Sums *sums) {
    bool doubled[MAX_COORDINATES] = {false}, collapsed = false;
    for (int i = 0; i < sums->nodes.count; i++) {
        int coordinate = doubled_coordinate(sums->network, sums->nodes.items[i]);
        if (coordinate >= 0)
            doubled[coordinate] = true;
    }
    for (int b = 0; b < MAX_COORDINATES; b++) {
        sums->leaders[b] = b;
        for (int a = 0; doubled[b] && a < b && sums->leaders[b] == b; a++)
            if (doubled[a] && sums->leaders[a] == a && enter_as_sum(sums, a, b)) {
                sums->leaders[b] = a;
                collapsed = true;
            }
    }
    for (int j = 0; collapsed && j < sums->count; j++)
        sums->formulas[j] = expr_rewrite(sums->pool, sums->formulas[j], drop_follower, sums);
}

static int find_first(const Channels *channels, int coordinate) {
    for (int c = 1; c <= channels->first_count; c++)
        if (channels->coordinates[c] == coordinate)
            return c;
    return -1;
}

static int need_first(Channels *channels, int coordinate) {
    if (find_first(channels, coordinate) < 0)
        channels->coordinates[++channels->first_count] = coordinate;
    return find_first(channels, coordinate);
}

static void add_term(Channels *channels, SecondChannel *second, int a, int b) {
    second->a[second->term_count] = need_first(channels, a);
    second->b[second->term_count++] = need_first(channels, b);
}

Channels channels_choose(Arena *arena, ExprPool *pool, const Network *network, const Expr **formulas,
                         int count) {
    Arena *scratch = arena_create(arena);
    Sums sums = {pool, network, formulas, count, expr_nodes(scratch, formulas, count), {0}};
    collapse_sums(&sums);
    Channels channels = {0};
    ExprList fields = expr_find(scratch, formulas, count, EXPR_FIELD);
    for (int i = 0; i < fields.count; i++) {
        const Expr *field = fields.items[i];
        if (!network_has_field(network, field->index) || channels_find(&channels, field->orders) >= 0)
            continue;
        Directions directions = directions_of(field->orders);
        if (directions.b < 0) {
            need_first(&channels, directions.a);
            continue;
        }
        SecondChannel second = {0};
        add_term(&channels, &second, directions.a, directions.b);
        for (int c = directions.a + 1; directions.a == directions.b && c < MAX_COORDINATES; c++)
            if (sums.leaders[c] == directions.a)
                add_term(&channels, &second, c, c);
        PUSH(arena, channels.seconds, channels.second_count, second);
    }
    arena_free(scratch);
    return channels;
}

int channels_find(const Channels *channels, Orders orders) {
    Directions directions = directions_of(orders);
    if (directions.b < 0)
        return directions.a < 0 ? 0 : find_first(channels, directions.a);
    for (int s = 0; s < channels->second_count; s++)
        if (channels->coordinates[channels->seconds[s].a[0]] == directions.a &&
            channels->coordinates[channels->seconds[s].b[0]] == directions.b)
            return 1 + channels->first_count + s;
    return -1;
}

const Expr *channels_apply(ExprPool *pool, const Channels *channels, int channel, const Expr *feature) {
    if (channel <= channels->first_count)
        return channel ? expr_derivative(pool, feature, channels->coordinates[channel], nullptr) : feature;
    const SecondChannel *second = &channels->seconds[channel - 1 - channels->first_count];
    const Expr *sum = expr_number(pool, 0);
    for (int t = 0; t < second->term_count; t++) {
        const Expr *slope = channels_apply(pool, channels, second->a[t], feature);
        sum = expr_add(pool, sum, channels_apply(pool, channels, second->b[t], slope));
    }
    return sum;
}
