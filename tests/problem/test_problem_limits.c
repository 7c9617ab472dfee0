// Past each limit comes a refusal, within a cap on memory and processor time.
#include "problem/parsing.h"

#include <sys/resource.h>

// `line` is a format that takes the numbers i + 1, i and i.
static const char *repeated(Arena *arena, const char *start, const char *line, int count, const char *end) {
    Text text = {.arena = arena};
    text_add(&text, "%s", start);
    for (int i = 0; i < count; i++)
        text_add(&text, line, i + 1, i, i);
    text_add(&text, "%s", end);
    return text.data;
}

#define NAMES "states: [T]\nequations: [T = 0]\n"

TEST(a_file_past_a_limit_is_refused) {
    static const struct {
        const char *start, *line;
        int count;
        const char *end, *message;
    } cases[] = {
        {HEAT COLD, "# padding padding padding\n", 50000, "", "larger than the limit of 1 MB"},
        {"title: ", "[", 100000, "", "nest deeper than the limit of 16"},
        {"a0: &a0 x\n", "a%1$d: &a%1$d [*a%2$d, *a%2$d]\n", 60, "", "with its aliases written out"},
        {"title: [", "1, ", 5000, "]", "more than the limit of 4096 entries"},
        {HEAT "constants:\n", "  c%d: 1\n", 1025, "", "more than the limit of 1024 names"},
        {NAMES "domain:\n", "  x%d: [0, 1]\n", 17, "", "more than the limit of 16 names"},
        {HEAT "controls:\n", "  - u%d\n", 65, "", "more than the limit of 64 names"},
        {HEAT "controls: ", "u", 65, "", "longer than the limit of 64 bytes"},
        {HEAT "define:\n  d0: T\n", "  d%d: sin(d%d)*cos(d%d)\n", 100, "", "limit of 50000 operations"},
        {HEAT "define:\n  d0: T\n", "  d%d: sin(sin(sin(sin(sin(sin(d%d))))))\n", 400, "",
         "more than 2000 operations"},
        {HEAT "define:\n  d0: T\n", "  d%d: diff(x*d%d, x)\n", 100, "", "nested more than 4 deep"},
        {HEAT "define:\n  d0: T\n", "  d%d: 1 + x*t + d%d\n", 990, "", "together pass the limit"},
        {HEAT COLD "  boundary:\n", "    - T <= %d\n", 3000, "", "4096 conditions and costs"},
        {HEAT COLD "data:\n", "  - file: a.csv\n", 65, "", "limit of 64 files"},
        {HEATED COLD "feedback: {period: 0.1, sensors: {x: {count: 1e9}}}", "", 0, "", "from 2 to 4096"},
        {HEATED COLD "feedback: {period: 1e-9}", "", 0, "", "limit of 1000000 periods"},
    };
    for (int i = 0; i < LENGTH(cases); i++) {
        const char *text = repeated(arena, cases[i].start, cases[i].line, cases[i].count, cases[i].end);
        assert_contains(refusal(arena, source_of(arena, text, nullptr)), cases[i].message);
    }
}

TEST(a_long_table_is_smooth_enough_unless_it_is_held) {
    const char *table = repeated(arena, "t,w\n0,0\n", "%1$de-4,%1$d%1$d\n", 20000, "");
    const char *problem =
        "domain: {t: [0, 2]}\nstates: [y]\nequations: [y_t = w]\nconditions: {t = 0: y = 0}\n"
        "tables: {w: {file: a.csv, of: t, between: %s}}\n";
    assert_int_equal(accepted(arena, source_of(arena, text_format(arena, problem, "hold"), "t,w\n0,0\n1,1\n"))
                         ->break_count,
                     1);
    assert_contains(refusal(arena, source_of(arena, text_format(arena, problem, "hold"), table)),
                    "limit of 10000 places");
    table = repeated(arena, "t,w\n0,0\n", "%1$de-4,1e-%1$d\n", 20000, "");
    assert_int_equal(
        accepted(arena, source_of(arena, text_format(arena, problem, "linear"), table))->break_count, 0);
}

TEST(measurements_have_a_limit) {
    const char *table = repeated(arena, "t,x,T\n", "0,0,1\n", 500001, "");
    assert_contains(refusal(arena, source_of(arena, HEAT COLD "data: [{file: a.csv}]\n", table)),
                    "limit of 500000 measurements");
}

TEST(the_most_coordinates_are_accepted) {
    const char *text =
        repeated(arena, "states: [T]\nequations: [T_t = laplace(T)]\n" COLD "domain:\n  t: [0, 1]\n",
                 "  x%d: [0, 1]\n", MAX_COORDINATES - 1, "");
    assert_int_equal(parsed(arena, text)->condition_count, 2 * MAX_COORDINATES - 1);
}

int main() {
    setrlimit(RLIMIT_CPU, &(struct rlimit){60, 60});
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) // these reserve terabytes
    setrlimit(RLIMIT_DATA, &(struct rlimit){1 << 30, 1 << 30});
#endif
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_past_a_limit_is_refused),
        cmocka_unit_test(a_long_table_is_smooth_enough_unless_it_is_held),
        cmocka_unit_test(measurements_have_a_limit),
        cmocka_unit_test(the_most_coordinates_are_accepted),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
