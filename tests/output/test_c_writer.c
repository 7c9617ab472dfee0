#include "testing.h"

#include "model/every_part.h"
#include "output/c_writer.h"
#include "output/disk.h"
#include "output/scratch_folder.h"

enum { POINTS = 30 };

static void compare_with_library(Arena *arena, bool single, double within) {
    const Model *model = model_of_every_part(arena);
    const double *points = part_points(arena, POINTS), *want = outputs_at(arena, model, points, POINTS);
    const char *folder = scratch_folder(arena), *hostile = "*/ #error /* ?\?/\n \\";
    CWriter writer =
        c_writer_create(arena, text_format(arena, "/* %s */\n", c_comment(arena, hostile)), "stdio", single);
    c_write_model(&writer, "unused_twin", model, model->outputs, 1);
    c_write_model(&writer, "fields", model, model->outputs, model->output_count);
    c_write_array(&writer, "points", points, (size_t)POINTS * PART_INPUTS);
    text_add(&writer.text,
             "int main() {\n    real outputs[%1$d];\n    unused_twin(points, outputs);\n"
             "    for (int p = 0; p < %2$d; p++) {\n        fields(points + p * %3$d, outputs);\n"
             "        fwrite(outputs, sizeof outputs, 1, stdout);\n    }\n}\n",
             model->output_count, POINTS, PART_INPUTS);
    disk_write(text_format(arena, "%s/model.c", folder), &writer.text);
    // NOLINTNEXTLINE(bugprone-command-processor): the test's own command
    FILE *out = popen(
        text_format(
            arena,
            "cd %s && cc -std=c99 -pedantic -Wall -Wextra -Wdouble-promotion -Werror model.c -lm && ./a.out",
            folder),
        "r");
    assert_that(out, "cannot start the compiler");
    for (int i = 0; i < POINTS * model->output_count; i++) {
        float narrow = 0;
        double wide = 0;
        assert_int_equal(single ? fread(&narrow, sizeof narrow, 1, out) : fread(&wide, sizeof wide, 1, out),
                         1);
        assert_near(single ? narrow : wide, want[i], within * (1 + fabs(want[i])));
    }
    assert_int_equal(pclose(out), 0);
}

TEST(every_part_of_a_model_is_the_same_in_double_precision) {
    compare_with_library(arena, false, 1e-11);
}

TEST(every_part_of_a_model_is_the_same_in_single_precision) {
    compare_with_library(arena, true, 5e-4);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_part_of_a_model_is_the_same_in_double_precision),
        cmocka_unit_test(every_part_of_a_model_is_the_same_in_single_precision),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
