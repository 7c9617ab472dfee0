#include "testing.h"

#include "model/every_part.h"
#include "model/model_file.h"
#include "model/safetensors.h"

enum { POINTS = 20 };

static const char latin1_table[] = "t,T \260C\n0,1\n";

static ModelFile sample_file(Arena *arena) {
    static const char *overrides[] = {"a=2"}, *names[] = {"loss", "y at x = 0, t = 1"};
    static Attachment table = {"log.csv", latin1_table, sizeof latin1_table - 1};
    History *history = COPY(arena, History, (&(History){arena, 2, names, 0, nullptr}), 1);
    history_add(history, 7, 1.5, (double[]){0.25, 0.125});
    return (ModelFile){"solve",
                       {"name", "title: π", 9, nullptr, 1, overrides, 1, &table},
                       model_of_every_part(arena),
                       history,
                       json_owned(arena, json_pack("{si}", "steps", 7))};
}

TEST(a_model_comes_back_with_the_same_values_and_its_problem) {
    ModelFile written = sample_file(arena);
    Text bytes = model_file_write(arena, &written);
    ModelFile read = model_file_read(arena, pool_create(arena), "m", bytes.data, bytes.length);
    const double *points = part_points(arena, POINTS),
                 *want = outputs_at(arena, written.model, points, POINTS);
    const double *got = outputs_at(arena, read.model, points, POINTS);
    assert_int_equal(read.model->output_count, written.model->output_count);
    for (int i = 0; i < POINTS * read.model->output_count; i++)
        assert_near(got[i], want[i], 1e-14 * (1 + fabs(want[i])));
    assert_string_equal(read.kind, "solve");
    assert_string_equal(read.source.text, "title: π");
    assert_string_equal(read.source.overrides[0], "a=2");
    assert_string_equal(read.source.attachments[0].name, "log.csv");
    assert_string_equal(read.source.attachments[0].bytes, latin1_table);
    assert_string_equal(read.history->names[1], "y at x = 0, t = 1");
    assert_int_equal(read.history->rows[0].step, 7);
    assert_near(read.history->rows[0].values[1], 0.125, 0);
    assert_true(json_equal(read.details, written.details));
}

typedef struct {
    Arena *arena;
    const char *bytes;
    size_t size;
} Reading;

static void read_and_evaluate(void *context) {
    const Reading *reading = context;
    const Model *model =
        model_file_read(reading->arena, pool_create(reading->arena), "m", reading->bytes, reading->size)
            .model;
    outputs_at(reading->arena, model, NEW(reading->arena, double, MAX_INPUTS), 1);
}

static Error outcome_of_reading(Arena *arena, const char *bytes, size_t size) {
    Error error;
    Arena *scratch = arena_create(arena);
    attempt(read_and_evaluate, &(Reading){scratch, COPY(scratch, char, bytes, size), size}, &error);
    arena_free(scratch);
    return error;
}

static Text sample_bytes(Arena *arena) {
    ModelFile file = sample_file(arena);
    return model_file_write(arena, &file);
}

TEST(a_changed_bit_or_a_lost_end_is_refused) {
    Text bytes = sample_bytes(arena);
    for (size_t at = 0; at < bytes.length; at += 1 + at / 60) {
        assert_int_equal(outcome_of_reading(arena, bytes.data, at).kind, ERROR_INPUT);
        bytes.data[at] ^= 1;
        assert_int_equal(outcome_of_reading(arena, bytes.data, bytes.length).kind, ERROR_INPUT);
        bytes.data[at] ^= 1;
    }
}

TEST(a_newer_file_is_refused_as_newer) {
    Text bytes = sample_bytes(arena);
    strstr(bytes.data + 8, "\"version\":\"")[strlen("\"version\":\"")] = '9';
    Error error = outcome_of_reading(arena, bytes.data, bytes.length);
    assert_contains(error.message, "newer");
}

// The sanitizers watch this one: whatever is accepted must be safe to run.
TEST(wrong_indices_under_a_good_checksum_are_refused_or_harmless) {
    Text bytes = sample_bytes(arena);
    int refusals = 0;
    for (char *digit = bytes.data + 8; (digit = strpbrk(digit, "0123456789")); digit++) {
        char was = *digit;
        *digit = was == '9' ? '1' : '9';
        safetensors_seal(bytes.data, bytes.length);
        ErrorKind kind = outcome_of_reading(arena, bytes.data, bytes.length).kind;
        assert_int_not_equal(kind, ERROR_MACHINE);
        refusals += kind == ERROR_INPUT;
        *digit = was;
    }
    assert_true(refusals > 200);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_comes_back_with_the_same_values_and_its_problem),
        cmocka_unit_test(a_changed_bit_or_a_lost_end_is_refused),
        cmocka_unit_test(a_newer_file_is_refused_as_newer),
        cmocka_unit_test(wrong_indices_under_a_good_checksum_are_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
