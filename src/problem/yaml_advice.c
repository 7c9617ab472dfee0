// The corrected line, for the slips that make a problem file invalid YAML.
#include <string.h>

#include "base/text.h"
#include "problem/origin.h"
#include "problem/yaml_tree.h"

typedef struct {
    const char *cause, *line;
} Advice;

static const char *quoted_title(Arena *arena, const char *title) {
    Text line = {.arena = arena};
    text_add(&line, "title: '");
    for (title += strspn(title, " "); *title; title++)
        text_append(&line, *title == '\'' ? "''" : title, *title == '\'' ? 2 : 1);
    text_add(&line, "'");
    return line.data;
}

// The line with `removed` bytes at `at` replaced.
static const char *edited(Arena *arena, const char *line, const char *at, size_t removed,
                          const char *inserted) {
    return text_format(arena, "%.*s%s%s", (int)(at - line), line, inserted, at + removed);
}

// A line such as `states:[y]`, which YAML takes for text that runs on into the next line.
static const char *cramped_colon(const char *line) {
    const char *colon = line + strcspn(line, ":#");
    return *colon == ':' && colon[1] && colon[1] != ' ' ? colon : nullptr;
}

static Advice advise(Arena *arena, const char *line, const char *at) {
    const char *content = line + strspn(line, " \t");
    if (strncmp(line, "title:", 6) == 0)
        return (Advice){"YAML gives this character a meaning, so the title needs quotes",
                        quoted_title(arena, line + 6)};
    if (memchr(line, '\t', (size_t)(content - line)))
        return (Advice){"YAML indents with spaces, never tabs", text_format(arena, "  %s", content)};
    if (at == content && *at == '*' && !strpbrk(at, ":=<>"))
        return (Advice){"a formula that goes on over a line break is indented further",
                        edited(arena, line, at, 0, "    ")};
    if (at == content && strncmp(at, "* ", 2) == 0)
        return strchr(at, ':')
                   ? (Advice){"an entry takes no bullet", edited(arena, line, at, 2, "")}
                   : (Advice){"a list item starts with `- `, not `*`", edited(arena, line, at, 1, "-")};
    if (*at == '*')
        return (Advice){"a formula cannot start with `*`", edited(arena, line, at, strspn(at, "* "), "")};
    if (at > content && strncmp(at, "- ", 2) == 0)
        return (Advice){"to YAML, a minus and a space start a list",
                        edited(arena, line, at, strspn(at, "- "), "-")};
    if (cramped_colon(line))
        return (Advice){"YAML needs a space after the colon",
                        edited(arena, line, cramped_colon(line), 1, ": ")};
    return (Advice){0};
}

void yaml_refuse(Arena *arena, const Problem *problem, Origin origin, const char *complaint) {
    const ProblemSource *source = &problem->source;
    const char *line = origin_line(arena, source, origin);
    size_t offset =
        (size_t)(origin_pointer(source, origin) - origin_pointer(source, (Origin){origin.line, 1, ""}));
    Advice advice = advise(arena, line, line + strnlen(line, offset));
    if (!advice.cause && origin.line > 1) {
        Origin above = {origin.line - 1, 1, ""};
        const char *previous = origin_line(arena, source, above), *colon = cramped_colon(previous);
        if (colon) {
            advice = advise(arena, previous, colon);
            origin = origin_at(source, origin_pointer(source, above) + (colon - previous));
        }
    }
    if (strncmp(line, "```", 3) == 0)
        problem_fail(problem, origin,
                     "this fence belongs to Markdown, not to the problem; remove it and its partner");
    if (!advice.cause && offset && strchr("]|", line[strnlen(line, offset - 1)]) &&
        line[strnlen(line, offset - 1)])
        problem_fail(
            problem, origin,
            "YAML has its own use for `[` and `|`; in a formula, group with `( )` and write `abs( )`");
    if (advice.cause)
        problem_fail(problem, origin, "%s. Write `%.400s`", advice.cause, advice.line);
    problem_fail(problem, origin,
                 "this is not valid YAML: %s. Here and just above, check the colons and brackets, and that "
                 "entries of one section are indented "
                 "alike, one `key: value` or `- item` to a line",
                 complaint);
}
