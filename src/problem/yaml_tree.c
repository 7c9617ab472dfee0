#include "problem/yaml_tree.h"

#include <string.h>
#include <yaml.h>

#include "base/error.h"
#include "base/text.h"
#include "problem/capacity.h"
#include "problem/origin.h"

typedef struct {
    const char *name;
    const Node *node;
} Anchor;

typedef struct {
    Arena *arena;
    const Problem *problem;
    yaml_parser_t parser;
    yaml_event_t event;
    int anchor_count;
    Anchor *anchors;
} Builder;

static Origin origin_of(yaml_mark_t mark) {
    return (Origin){(int)mark.line + 1, (int)mark.column + 1, ""};
}

static void release_builder(void *context) {
    Builder *builder = context;
    yaml_event_delete(&builder->event);
    yaml_parser_delete(&builder->parser);
}

[[noreturn]] static void refuse_syntax(const Builder *builder) {
    const yaml_parser_t *parser = &builder->parser;
    if (parser->error == YAML_MEMORY_ERROR)
        fail(ERROR_MACHINE, "out of memory");
    const char *context = parser->context ? parser->context : "";
    bool at_context =
        strstr(context, "simple key") || strstr(context, "quoted scalar") || strstr(context, "alias");
    const char *complaint = parser->problem;
    if (*context && !at_context)
        complaint = text_format(builder->arena, "%s %s (from line %zu)", complaint, context,
                                parser->context_mark.line + 1);
    else if (strstr(context, "quoted scalar"))
        complaint = text_format(builder->arena, "%s inside these quotes", complaint);
    yaml_refuse(builder->arena, builder->problem,
                origin_of(at_context ? parser->context_mark : parser->problem_mark), complaint);
}

static void advance(Builder *builder) {
    yaml_event_delete(&builder->event);
    if (yaml_parser_parse(&builder->parser, &builder->event))
        return;
    if (builder->parser.error != YAML_READER_ERROR)
        refuse_syntax(builder);
    ProblemSource read = builder->problem->source;
    read.text = (const char *)builder->parser.input.string.start;
    read.size = builder->parser.problem_offset;
    Origin origin = origin_at(&read, read.text + read.size);
    fail(ERROR_INPUT, "%s:%d:%d: this is not plain UTF-8 text (%s); save the file as UTF-8", read.name,
         origin.line, origin.column, builder->parser.problem);
}

// Opening parentheses less closing ones.
static int open_parentheses(const char *text) {
    int open = 0;
    for (; *text; text++)
        open += (*text == '(') - (*text == ')');
    return open;
}

static bool is_absent(const Node *node) {
    return node->plain && !*node->origin.text;
}

// In [T = if(x < 1, 2, 3)] YAML sees three items, and in {k: min(1, 2)} a key `2)` with no value.
static int rejoin(Builder *builder, Node *parent, int first) {
    const Node *head = parent->items[first];
    int open = head->plain ? open_parentheses(head->origin.text) : 0, next = first + 1;
    if (open <= 0)
        return next;
    Text whole = {.arena = builder->arena};
    text_add(&whole, "%s", head->origin.text);
    for (; open > 0 && next < parent->count; next++) {
        const Node *piece = parent->keys ? parent->keys[next] : parent->items[next];
        if (!piece->plain || (parent->keys && !is_absent(parent->items[next])))
            break;
        text_add(&whole, ", %s", piece->origin.text);
        open += open_parentheses(piece->origin.text);
    }
    Node *joined = COPY(builder->arena, Node, head, 1);
    joined->origin.text = whole.data;
    parent->items[first] = joined;
    return next;
}

static void rejoin_formulas(Builder *builder, Node *node) {
    int kept = 0;
    for (int first = 0, next; first < node->count; first = next, kept++) {
        next = rejoin(builder, node, first);
        node->items[kept] = node->items[first];
        if (node->keys)
            node->keys[kept] = node->keys[first];
    }
    node->count = kept;
}

static void check_entry(const Builder *builder, const Node *map, int entry) {
    const Problem *problem = builder->problem;
    Origin key = map->keys[entry]->origin;
    if (map->keys[entry]->kind != NODE_TEXT)
        problem_fail(problem, key, "a key must be plain text, not a list or a mapping");
    if (!is_absent(map->items[entry]))
        return;
    const char *colon = strchr(key.text, ':');
    if (colon)
        problem_fail(problem, key,
                     "`%.80s` has no value: YAML needs a space after the colon. Write `%.*s: %.80s`",
                     key.text, (int)(colon - key.text), key.text, colon + 1);
    if (strpbrk(key.text, "=<>"))
        problem_fail(
            problem, key,
            "`%.80s` has no value: an entry is `key: value`, and inside braces it ends at a comma. Put "
            "several relations in brackets, `t = 0: [y = 0, v = 1]`, and a place with a comma in quotes",
            key.text);
    if (entry > 0 && strspn(key.text, "0123456789"))
        problem_fail(problem, key,
                     "`%.80s` has no value: YAML ends an entry at a comma. Write decimals with a point "
                     "(%.80s.%.80s), and thousands with no mark",
                     key.text, map->items[entry - 1]->origin.text, key.text);
    problem_fail(problem, key,
                 "`%.80s` has no value; every key needs one. Write `%.80s: ...`, indent the lines that "
                 "belong to it, or remove it",
                 key.text, key.text);
}

static const Node *read_node(Builder *builder, int depth);

static void read_entries(Builder *builder, Node *node, bool is_flow, int depth) {
    if (depth == MOST_NESTING)
        problem_fail(builder->problem, node->origin, "lists and mappings nest deeper than the limit of %d",
                     MOST_NESTING);
    for (advance(builder);
         builder->event.type != YAML_SEQUENCE_END_EVENT && builder->event.type != YAML_MAPPING_END_EVENT;
         advance(builder)) {
        if (node->count == MOST_ENTRIES)
            problem_fail(builder->problem, node->origin, "this has more than the limit of %d entries",
                         MOST_ENTRIES);
        if (node->kind == NODE_MAP) {
            int key_count = node->count;
            PUSH(builder->arena, node->keys, key_count, read_node(builder, depth + 1));
            node->weight += node->keys[key_count - 1]->weight;
            advance(builder);
        }
        PUSH(builder->arena, node->items, node->count, read_node(builder, depth + 1));
        node->weight += node->items[node->count - 1]->weight;
        if (node->weight > MOST_EXPANDED_BYTES)
            problem_fail(builder->problem, node->origin,
                         "with its aliases written out, this is larger than the limit of %d MB",
                         MOST_EXPANDED_BYTES >> 20);
    }
    if (is_flow)
        rejoin_formulas(builder, node);
    for (int entry = 0; node->keys && entry < node->count; entry++)
        check_entry(builder, node, entry);
}

static const Node *follow_alias(const Builder *builder) {
    const char *name = (const char *)builder->event.data.alias.anchor;
    for (int i = builder->anchor_count - 1; i >= 0; i--)
        if (strcmp(builder->anchors[i].name, name) == 0)
            return builder->anchors[i].node;
    yaml_refuse(builder->arena, builder->problem, origin_of(builder->event.start_mark),
                "found an undefined alias");
}

static const char *kept_text(const Builder *builder, const yaml_char_t *text) {
    return text ? text_format(builder->arena, "%s", (const char *)text) : nullptr;
}

static const Node *read_node(Builder *builder, int depth) {
    const yaml_event_t *event = &builder->event;
    if (event->type == YAML_ALIAS_EVENT)
        return follow_alias(builder);
    Node *node = NEW(builder->arena, Node, 1);
    *node = (Node){
        .origin = origin_of(event->start_mark), .last_line = (int)event->end_mark.line + 1, .weight = 1};
    const char *anchor;
    if (event->type == YAML_SCALAR_EVENT) {
        anchor = kept_text(builder, event->data.scalar.anchor);
        node->origin.text = kept_text(builder, event->data.scalar.value);
        node->plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
        node->weight += event->data.scalar.length;
        if (strlen(node->origin.text) != event->data.scalar.length)
            problem_fail(builder->problem, node->origin, "this text holds a NUL character; remove it");
    } else if (event->type == YAML_SEQUENCE_START_EVENT) {
        anchor = kept_text(builder, event->data.sequence_start.anchor);
        node->kind = NODE_LIST;
        read_entries(builder, node, event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE, depth);
    } else {
        anchor = kept_text(builder, event->data.mapping_start.anchor);
        node->kind = NODE_MAP;
        read_entries(builder, node, event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE, depth);
    }
    if (anchor && builder->anchor_count == MOST_ENTRIES)
        problem_fail(builder->problem, node->origin, "there are more than the limit of %d anchors",
                     MOST_ENTRIES);
    if (anchor)
        PUSH(builder->arena, builder->anchors, builder->anchor_count, (Anchor){anchor, node});
    return node;
}

// A pasted no-break space must indent and separate as a space does. Columns count characters, so they hold.
static Text with_plain_spaces(Arena *arena, const ProblemSource *source) {
    Text text = {.arena = arena};
    size_t done = source->size >= 3 && memcmp(source->text, "\ufeff", 3) == 0 ? 3 : 0;
    for (const char *space; (space = memmem(source->text + done, source->size - done, "\u00a0", 2));) {
        text_append(&text, source->text + done, (size_t)(space - source->text) - done);
        text_append(&text, " ", 1);
        done = (size_t)(space - source->text) + 2;
    }
    text_append(&text, source->text + done, source->size - done);
    return text;
}

const Node *yaml_tree_read(Arena *arena, const Problem *problem) {
    Arena *scratch = arena_create(arena);
    Builder *builder = NEW(scratch, Builder, 1);
    *builder = (Builder){.arena = arena, .problem = problem};
    if (!yaml_parser_initialize(&builder->parser))
        fail(ERROR_MACHINE, "out of memory");
    arena_defer(scratch, release_builder, builder);
    Text text = with_plain_spaces(scratch, &problem->source);
    yaml_parser_set_encoding(&builder->parser, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&builder->parser, (const unsigned char *)text.data, text.length);

    const Node *root = nullptr;
    for (advance(builder); builder->event.type != YAML_STREAM_END_EVENT; advance(builder)) {
        if (builder->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        advance(builder);
        const Node *document = read_node(builder, 0);
        if (root && !is_absent(document))
            problem_fail(problem, document->origin,
                         "a file holds one problem; remove the `---` above this line");
        root = is_absent(document) ? root : document;
    }
    if (!root)
        problem_fail(problem, (Origin){1, 1, ""},
                     "the file is empty; `pinnace example heat` prints one to start from");
    arena_free(scratch);
    return root;
}
