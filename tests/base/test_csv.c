#include "testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/csv.h"
#include "base/text.h"

static const CsvColumn columns[] = {{"t", true}, {"x", true}, {"T", false}};

typedef struct {
    Arena *arena;
    const char *text;
    size_t size;
    CsvTable table;
} Reading;

static void read_text(void *context) {
    Reading *reading = context;
    size_t size = reading->size ? reading->size : strlen(reading->text);
    CsvReader *reader =
        csv_open_bytes(reading->arena, "log.csv", reading->text, size, columns, LENGTH(columns));
    reading->table = csv_read_all(reading->arena, reader);
}

static CsvTable read_table(Arena *arena, const char *text) {
    Reading reading = {.arena = arena, .text = text};
    Error error;
    assert_that(attempt(read_text, &reading, &error), "%s\nin:\n%s", error.message, text);
    return reading.table;
}

static void assert_refused(Arena *arena, const char *text, size_t size, const char *message) {
    Reading reading = {.arena = arena, .text = text, .size = size};
    Error error;
    assert_that(!attempt(read_text, &reading, &error), "accepted:\n%.200s", text);
    assert_int_equal(error.kind, ERROR_INPUT);
    assert_contains(error.message, message);
}

TEST(every_way_of_saving_gives_the_same_numbers) {
    static const double want[] = {30, 0.5, 1234.5, 60, -1.125, 20};
    static const char *const texts[] = {
        "t,x,T\n30,0.5,1234.5\n60,-1.125,20\n",
        "\ufefft;x;T\r\n30;0,5;1234,5\r\n60;-1,125;20",
        "t\tx\tT\r30\t0.5\t1234.5\r60\t-1.125\t20\r",
        "```csv\nt,x,T\n-,-,-\n30,0.5,1234.5\n# pump on!\n60,-1.125,20\n```\n",
        "#,t,x,T\n#1,30,0.5,1234.5\n#2,60,-1.125,20\n",
        "t|x|T\n30|0.5|1234.5\n60|-1.125|20\n",
        "# t x T\n3.0e+01  5D-1 1234.5\n 60 -1.125   20\n",
        "# t,x,T\n30,.5,1234.5\n# pump on, briefly\n60,−1.125,+20\n",
        "\"t\",\"x\",\"T\"\n\"30\",\"0,5\",\"1234,5\"\n\"60\",\"-1,125\",\"20\"\n",
        "t , x , T\n 30 , 0.5 , 1234.5\u00a0\n\n,,\n60, -1.125, 20,,\n\n",
        "sep=;\nRun 4, rig \"B\";;\nt;5\n;;\nt;x;T\n30;0,5;1.234,5\n60;-1,125;20\n",
        "note,T [°C],X (m),t / s\n\"a,\nb\",\"1,234.5\",0.5,30\n5\" pipe,20,-1.125,60\n",
        "t;x;\"T\n[K]\"\ns;m;K\n30;0,5;1\u202f234,5\n60;-1,125;20\n",
        "t;x;T\n30;0.5;1'234.5\nt;x;T\n60;-1.125;20\n",
    };
    for (int i = 0; i < LENGTH(texts); i++) {
        CsvTable table = read_table(arena, texts[i]);
        assert_that(table.row_count == 2, "%d rows in:\n%s", table.row_count, texts[i]);
        for (int k = 0; k < LENGTH(want); k++)
            assert_that(table.values[k] == want[k], "%g for %g in:\n%s", table.values[k], want[k], texts[i]);
    }
}

TEST(three_digits_after_a_mark_follow_the_rest_of_the_table) {
    static const struct {
        const char *text;
        double t;
    } cases[] = {
        {"t,x\n1.234,1\n", 1.234},
        {"t;x\n1,234;1\n", 1.234},
        {"t,x\n1.234e-999,1\n", 0},
        {"t\tx\n1.234\t0.125\n", 1.234},
        {"t\tx\n1,234\t1,5\n", 1.234},
        {"t;x\n1.234;1.000,5\n", 1234},
        {"t,x\n\"1,234\",\"1,000,000\"\n", 1234},
    };
    for (int i = 0; i < LENGTH(cases); i++)
        assert_near(read_table(arena, cases[i].text).values[0], cases[i].t, 0);
}

TEST(empty_cells_are_nan_and_rows_know_their_lines) {
    CsvTable table = read_table(arena, "title\r\n\r\nt,x,T,note\r\n1,,NaN,\"a\r\nb\"\r\n\r\n#N/A,2\r\n");
    assert_int_equal(table.row_count, 2);
    assert_true(isnan(table.values[1]) && isnan(table.values[2]) && isnan(table.values[3]) &&
                isnan(table.values[5]));
    assert_near(table.values[4], 2, 0);
    assert_int_equal(table.lines[0], 4);
    assert_int_equal(table.lines[1], 7);
    assert_int_equal(read_table(arena, "t,x\n").row_count, 0);
}

TEST(what_is_unclear_is_refused_with_its_line) {
    static const char *const cases[][2] = {
        {"", "log.csv:1: the table is empty"},
        {"t;x\n1;2\n1.234;5\n", "log.csv:3: `1.234` in column `t` is ambiguous"},
        {"t\tx\n1,234\t5\n", "log.csv:2: `1,234` in column `t` is ambiguous"},
        {"t;x\n1.234;0,5\n", "is ambiguous"},
        {"t;x\n990;0,5\n1,020;0,5\n", "log.csv:3: `1,020` in column `t` is ambiguous"},
        {"t,x\n\"1,234\",0.5\n", "is ambiguous"},
        {"t,x\n1,0,5\n", "log.csv:2: this row has 3 cells"},
        {"t x T\n1 2 3\n1 2\n", "log.csv:3: this row has 2 cells"},
        {"t,x\n1,2\n12:30,2\n", "log.csv:3: `12:30` in column `t` is not a finite number"},
        {"t,x\n1 s,2 m\n", "`1 s`"},
        {"t,x\n1,1e999\n", "not a finite number"},
        {"t,x\n1,2\n#REF!,3\n", "`#REF!`"},
        {"t,x\n1,2\nx\x1b[2J,2\n", "`x [2J`"},
        {"t;x\n1.2.3;2\n", "`1.2.3`"},
        {"Log\ntime,x\n1,2\n", "log.csv:2: no column is named `t`; this line has `time`, `x`"},
        {"T,x\n1,2\n", "no column is named `t`"},
        {"1,2\n3,4\n", "no column is named `t`, `x`"},
        {"t,x,T [K],T [°C]\n1,2,3,4\n", "columns 3 and 4 could both be `T`"},
        {"t,x,note\n1,2,\"open\n3,4,b\n", "log.csv:2: a quote opens"},
    };
    for (int i = 0; i < LENGTH(cases); i++)
        assert_refused(arena, cases[i][0], 0, cases[i][1]);
    assert_refused(arena, "\xff\xfet\0,\0x\0", 8, "not UTF-8");
}

TEST(rows_and_tables_have_limits) {
    Text wide = {.arena = arena}, tall = {.arena = arena};
    text_add(&wide, "t,x,note\n1,2,\"%*s", 1 << 21, "");
    assert_refused(arena, wide.data, 0, "log.csv:2: this row is longer than the limit");
    text_add(&tall, "t,x\n");
    for (int row = 0; row <= CSV_MOST_ROWS; row++)
        text_append(&tall, "1\n", 2);
    assert_refused(arena, tall.data, 0, "more than the limit of 2000000 rows");
}

static void refuse_row(void *reader) {
    csv_fail(reader, "refused");
}

TEST(a_long_file_streams_and_every_digit_survives) {
    enum { ROWS = 30000 };
    char path[] = "/tmp/pinnace-csv-XXXXXX";
    int descriptor = mkstemp(path);
    FILE *file = descriptor < 0 ? nullptr : fdopen(descriptor, "w");
    assert_that(file, "cannot write %s", path);
    fputs("x,t\r\n", file);
    for (int row = 0; row < ROWS; row++)
        fprintf(file, "%.17g,%.6f\r\n", exp(row * 0.01 - 100), row / 64.0);
    fclose(file);
    CsvReader *reader = csv_open_file(arena, path, columns, LENGTH(columns));
    unlink(path);
    int row = 0;
    for (double values[3]; csv_next(reader, values); row++)
        assert_true(values[0] == row / 64.0 && values[1] == exp(row * 0.01 - 100) && isnan(values[2]));
    assert_int_equal(row, ROWS);
    Error error;
    assert_false(attempt(refuse_row, reader, &error));
    assert_contains(error.message, text_format(arena, ":%d: ", ROWS + 1));
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_saving_gives_the_same_numbers),
        cmocka_unit_test(three_digits_after_a_mark_follow_the_rest_of_the_table),
        cmocka_unit_test(empty_cells_are_nan_and_rows_know_their_lines),
        cmocka_unit_test(what_is_unclear_is_refused_with_its_line),
        cmocka_unit_test(rows_and_tables_have_limits),
        cmocka_unit_test(a_long_file_streams_and_every_digit_survives),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
