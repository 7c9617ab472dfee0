// A result is written into a staging folder. Renaming that to COMMITTED is the one step that makes it the
// result; its files are then moved into place, the summary last. If the process dies among those moves,
// readers look in COMMITTED first and the next writer finishes them.
#include "output/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "model/safetensors.h"
#include "output/disk.h"

#define COMMITTED ".pinnace-written"

constexpr size_t most_file_bytes = (size_t)2 << 30;

struct Folder {
    Arena *arena;
    const char *path;
    int descriptor;
    bool is_new;
};

static const char *within(Arena *arena, const char *folder, const char *name) {
    return text_format(arena, "%s/%s", folder, name);
}

static Text read_if_there(Arena *arena, const char *folder, const char *name) {
    const char *path = within(arena, folder, name);
    return disk_has(path) ? file_read(arena, path, most_file_bytes) : (Text){0};
}

Text folder_read_file(Arena *arena, const char *path, const char *name) {
    Text committed = read_if_there(arena, within(arena, path, COMMITTED), name);
    return committed.data ? committed : read_if_there(arena, path, name);
}

// Null unless it is ours.
static const json_t *parse_summary(Arena *arena, Text bytes) {
    const json_t *summary = json_read(arena, text_string(&bytes), bytes.length);
    return json_is_string(json_object_get(summary, "pinnace")) ? summary : nullptr;
}

// Null past the last. A summary cannot lead outside its folder.
static const char *listed_file(const json_t *summary, size_t index) {
    const char *name = json_string_value(json_array_get(json_object_get(summary, "files"), index));
    return name && *name && *name != '.' && !strchr(name, '/') ? name : nullptr;
}

static bool lists(const json_t *summary, const char *wanted) {
    const char *name;
    for (size_t i = 0; (name = listed_file(summary, i)); i++)
        if (!strcmp(name, wanted))
            return true;
    return false;
}

const json_t *folder_summary(const Folder *folder) {
    return parse_summary(folder->arena, read_if_there(folder->arena, folder->path, SUMMARY_FILE));
}

static void move_into_place(const Folder *folder, const char *from, const char *name) {
    const char *source = within(folder->arena, from, name);
    if (disk_has(source))
        disk_rename(source, within(folder->arena, folder->path, name));
}

static void finish_commit(const Folder *folder) {
    const char *committed = within(folder->arena, folder->path, COMMITTED), *name;
    if (!disk_has(committed))
        return;
    const json_t *earlier = folder_summary(folder);
    const json_t *later = parse_summary(folder->arena, read_if_there(folder->arena, committed, SUMMARY_FILE));
    for (size_t i = 0; later && (name = listed_file(earlier, i)); i++)
        if (!lists(later, name))
            unlinkat(folder->descriptor, name, 0);
    for (size_t i = 0; (name = listed_file(later, i)); i++)
        if (strcmp(name, SUMMARY_FILE) != 0)
            move_into_place(folder, committed, name);
    unlinkat(folder->descriptor, CHECKPOINT_FILE, 0);
    move_into_place(folder, committed, SUMMARY_FILE);
    rmdir(committed);
}

static void refuse_to_replace(const char *path) {
    fail(ERROR_INPUT,
         "%s is in the way, and is no part of a result of Pinnace: move it, or choose another folder", path);
}

static void require_ours(const Folder *folder, const json_t *summary, const char *name) {
    const char *path = within(folder->arena, folder->path, name);
    if (disk_has(path) && !lists(summary, name))
        refuse_to_replace(path);
}

static void require_our_checkpoint(const Folder *folder) {
    Text bytes = read_if_there(folder->arena, folder->path, CHECKPOINT_FILE);
    if (bytes.data && !safetensors_has_mark(bytes.data, bytes.length))
        refuse_to_replace(within(folder->arena, folder->path, CHECKPOINT_FILE));
}

static void close_folder(void *resource) {
    const Folder *folder = resource;
    if (folder->is_new)
        rmdir(folder->path); // only if nothing came of the run
    close(folder->descriptor);
}

Folder *folder_open(Arena *arena, const char *path) {
    static const char *const usual_files[] = {SUMMARY_FILE,   MODEL_FILE,    REPORT_FILE,
                                              "solution.csv", "history.csv", "solution.vtr"};
    Folder *folder = NEW(arena, Folder, 1);
    *folder = (Folder){arena, path, .is_new = disk_make_folder(arena, path)};
    folder->descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->descriptor < 0)
        disk_fail("open", path);
    arena_defer(arena, close_folder, folder);
    if (flock(folder->descriptor, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
        fail(ERROR_INPUT, "another run is writing to %s: wait for it, or choose another folder", path);
    if (access(path, W_OK))
        disk_fail("write in", path);
    require_our_checkpoint(folder);
    finish_commit(folder);
    const json_t *summary = folder_summary(folder);
    for (int i = 0; i < LENGTH(usual_files); i++)
        require_ours(folder, summary, usual_files[i]);
    return folder;
}

void folder_save(Folder *folder, const Bundle *bundle) {
    Arena *scratch = arena_create(folder->arena);
    const json_t *summary = folder_summary(folder);
    const char *staging = disk_make_staging(scratch, folder->path);
    for (int i = 0; i < bundle->file_count; i++) {
        require_ours(folder, summary, bundle->files[i].name);
        disk_write(within(scratch, staging, bundle->files[i].name), &bundle->files[i].bytes);
    }
    disk_rename(staging, within(scratch, folder->path, COMMITTED));
    finish_commit(folder);
    arena_free(scratch);
}

void folder_save_checkpoint(Folder *folder, const Text *model_file) {
    Arena *scratch = arena_create(folder->arena);
    const char *staging = disk_make_staging(scratch, folder->path);
    disk_write(within(scratch, staging, CHECKPOINT_FILE), model_file);
    move_into_place(folder, staging, CHECKPOINT_FILE);
    arena_free(scratch);
}

Bundle folder_read(Arena *arena, const char *path) {
    if (!disk_has(path))
        fail(ERROR_INPUT, "there is no folder %s", path);
    Text summary_bytes = folder_read_file(arena, path, SUMMARY_FILE);
    if (!summary_bytes.data && disk_has(within(arena, path, CHECKPOINT_FILE)))
        fail(ERROR_INPUT, "%s holds a checkpoint but no result yet: repeat the command with --resume", path);
    if (!summary_bytes.data)
        fail(ERROR_INPUT, "%s holds no " SUMMARY_FILE ": give the folder that was named after -o", path);
    const json_t *summary = parse_summary(arena, summary_bytes);
    if (!lists(summary, SUMMARY_FILE))
        fail(ERROR_INPUT, "%s/" SUMMARY_FILE " is damaged, or Pinnace did not write it", path);
    Bundle bundle = {.arena = arena};
    const char *name;
    for (size_t i = 0; (name = listed_file(summary, i)); i++) {
        Text bytes = folder_read_file(arena, path, name);
        if (bytes.data && !bundle_find(&bundle, name))
            bundle_add(&bundle, name, bytes);
    }
    if (!bundle_find(&bundle, MODEL_FILE))
        fail(ERROR_INPUT, "%s/" MODEL_FILE " is missing", path);
    return bundle;
}
