#include "output/disk.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

void disk_fail(const char *action, const char *path) {
    bool wrong_path = errno == ENOENT || errno == ENOTDIR || errno == EISDIR || errno == EEXIST ||
                      errno == ENAMETOOLONG || errno == ELOOP || errno == EACCES || errno == EROFS;
    fail(wrong_path ? ERROR_INPUT : ERROR_MACHINE, "cannot %s %s: %s", action, path, strerror(errno));
}

bool disk_has(const char *path) {
    struct stat facts;
    return !lstat(path, &facts);
}

bool disk_make_folder(Arena *arena, const char *path) {
    char *parents = text_format(arena, "%s", path);
    for (char *slash = strchr(parents, '/'); slash && slash[1]; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(parents, 0777); // if this fails, so does the last
        *slash = '/';
    }
    if (!mkdir(path, 0777))
        return true;
    struct stat facts;
    if (errno != EEXIST)
        disk_fail("make the folder", path);
    if (stat(path, &facts) || !S_ISDIR(facts.st_mode))
        fail(ERROR_INPUT, "%s is a file, but the output is a folder: choose another name", path);
    return false;
}

void disk_write(const char *path, const Text *bytes) {
    FILE *file = fopen(path, "wbe");
    if (!file)
        disk_fail("write", path);
    bool written = fwrite(text_string(bytes), 1, bytes->length, file) == bytes->length && !fflush(file) &&
                   !fsync(fileno(file));
    int cause = errno;
    fclose(file);
    errno = cause;
    if (!written)
        disk_fail("write", path);
}

void disk_rename(const char *from, const char *to) {
    if (rename(from, to))
        disk_fail("write", to);
}

static void remove_staging(void *path) {
    DIR *listing = opendir(path);
    if (!listing)
        return;
    int folder = dirfd(listing);
    for (const struct dirent *entry; folder >= 0 && (entry = readdir(listing));)
        unlinkat(folder, entry->d_name, 0);
    closedir(listing);
    rmdir(path);
}

const char *disk_make_staging(Arena *arena, const char *folder) {
    char *path = text_format(arena, "%s/.pinnace-writing", folder);
    struct stat facts;
    if (!lstat(path, &facts) && S_ISDIR(facts.st_mode))
        remove_staging(path); // left by a run that was killed
    if (mkdir(path, 0777))
        disk_fail("write in", folder);
    arena_defer(arena, remove_staging, path);
    return path;
}
