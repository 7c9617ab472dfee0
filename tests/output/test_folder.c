#include "testing.h"

#include "output/disk.h"
#include "output/folder.h"
#include "output/scratch_folder.h"

// Every file of the result holds its `age`.
static Bundle result_of(Arena *arena, const char *age, const char *third_file) {
    Bundle bundle = {.arena = arena};
    Text summary = {.arena = arena}, bytes = {.arena = arena};
    text_add(&summary, "{\"pinnace\": \"%s\", \"files\": [\"" SUMMARY_FILE "\", \"" MODEL_FILE "\", \"%s\"]}",
             age, third_file);
    text_add(&bytes, "%s", age);
    bundle_add(&bundle, MODEL_FILE, bytes);
    bundle_add(&bundle, third_file, bytes);
    bundle_add(&bundle, SUMMARY_FILE, summary);
    return bundle;
}

static void save(Arena *arena, const char *path, Bundle bundle) {
    Arena *scratch = arena_create(arena);
    folder_save(folder_open(scratch, path), &bundle);
    arena_free(scratch);
}

static void assert_whole(Arena *arena, const char *path, const char *age) {
    Bundle bundle = folder_read(arena, path);
    assert_int_equal(bundle.file_count, 3);
    for (int i = 0; i < bundle.file_count; i++)
        assert_contains(bundle.files[i].bytes.data, age);
}

// What a kill leaves once `moved` files have left the hidden folder.
static const char *folder_left_by_a_kill(Arena *arena, const char *hidden_name, int moved) {
    const char *path = scratch_folder(arena), *hidden = text_format(arena, "%s/%s", path, hidden_name);
    save(arena, path, result_of(arena, "earlier", "solution.vtr"));
    Bundle later = result_of(arena, "later", "solution.csv");
    disk_make_folder(arena, hidden);
    for (int i = 0; i < later.file_count; i++)
        disk_write(text_format(arena, "%s/%s", i < moved ? path : hidden, later.files[i].name),
                   &later.files[i].bytes);
    return path;
}

TEST(a_kill_before_the_commit_leaves_the_earlier_result) {
    const char *path = folder_left_by_a_kill(arena, ".pinnace-writing", 0);
    assert_whole(arena, path, "earlier");
    save(arena, path, result_of(arena, "latest", "history.csv"));
    assert_whole(arena, path, "latest");
    assert_false(disk_has(text_format(arena, "%s/solution.csv", path)));
}

TEST(a_kill_after_the_commit_leaves_the_later_result) {
    for (int moved = 0; moved < 3; moved++) {
        const char *path = folder_left_by_a_kill(arena, ".pinnace-written", moved);
        assert_whole(arena, path, "later");
        folder_open(arena, path);
        assert_whole(arena, path, "later");
        assert_false(disk_has(text_format(arena, "%s/.pinnace-written", path)));
        assert_false(disk_has(text_format(arena, "%s/solution.vtr", path)));
    }
}

typedef struct {
    Arena *arena;
    const char *path;
} Opening;

static void open_folder(void *context) {
    const Opening *opening = context;
    folder_open(opening->arena, opening->path);
}

TEST(two_runs_cannot_share_a_folder) {
    Opening opening = {arena, scratch_folder(arena)};
    Error error;
    open_folder(&opening);
    assert_false(attempt(open_folder, &opening, &error));
    assert_contains(error.message, "another run");
}

TEST(a_summary_cannot_have_a_file_outside_its_folder_removed) {
    const char *root = scratch_folder(arena), *path = text_format(arena, "%s/result", root);
    Bundle planted = result_of(arena, "earlier", "../precious");
    disk_make_folder(arena, path);
    for (int i = 0; i < planted.file_count; i++)
        disk_write(text_format(arena, "%s/%s", path, planted.files[i].name), &planted.files[i].bytes);
    save(arena, path, result_of(arena, "later", "solution.csv"));
    assert_true(disk_has(text_format(arena, "%s/precious", root)));
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kill_before_the_commit_leaves_the_earlier_result),
        cmocka_unit_test(a_kill_after_the_commit_leaves_the_later_result),
        cmocka_unit_test(two_runs_cannot_share_a_folder),
        cmocka_unit_test(a_summary_cannot_have_a_file_outside_its_folder_removed),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
