// A file is the header's length in 8 bytes, the header as JSON, and the tensors' bytes, all little-endian.
#include "model/safetensors.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/error.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are stored as they lie in memory");

enum { FORMAT_VERSION = 1, LENGTH_BYTES = 8, CHECKSUM_DIGITS = 8, MOST_METADATA_BYTES = 4 << 20 };

// Every header starts so, and the digits follow: the CRC-32 of all that comes after them.
static const char mark[] = "{\"__metadata__\":{\"format\":\"pinnace\",\"checksum\":\"";
enum { CHECKSUM_AT = LENGTH_BYTES + sizeof mark - 1, CHECKED_FROM = CHECKSUM_AT + CHECKSUM_DIGITS };

Safetensors safetensors_create(Arena *arena) {
    json_t *metadata = json_pack("{ss ss so}", "format", "pinnace", "checksum", "00000000", "version",
                                 json_sprintf("%d", FORMAT_VERSION));
    json_t *header = json_owned(arena, json_pack("{so}", "__metadata__", metadata));
    return (Safetensors){arena, "", header, metadata, {.arena = arena}};
}

static void put_tensor(Safetensors *file, const char *key, const char *type, json_t *shape, const void *bytes,
                       size_t size) {
    json_int_t start = (json_int_t)file->data.length;
    text_append(&file->data, bytes, size);
    json_object_set_new(file->header, key,
                        json_pack("{ss so s[II]}", "dtype", type, "shape", shape, "data_offsets", start,
                                  (json_int_t)file->data.length));
}

void safetensors_put_numbers(Safetensors *file, const char *key, const double *values, size_t rows,
                             size_t columns) {
    json_t *shape = json_pack("[I]", (json_int_t)rows);
    if (columns)
        json_array_append_new(shape, json_integer((json_int_t)columns));
    put_tensor(file, key, "F64", shape, values, rows * (columns ? columns : 1) * sizeof(double));
}

void safetensors_put_bytes(Safetensors *file, const char *key, const char *bytes, size_t size) {
    bool fits = size <= MOST_METADATA_BYTES && !memchr(bytes, '\0', size);
    json_t *text = fits ? json_stringn(bytes, size) : nullptr;
    if (text)
        json_object_set_new(file->metadata, key, text);
    else
        put_tensor(file, key, "U8", json_pack("[I]", (json_int_t)size), bytes, size);
}

static void compute_checksum(const char *bytes, size_t size, char digits[CHECKSUM_DIGITS + 1]) {
    unsigned sum = crc32_z(0, (const Bytef *)bytes + CHECKED_FROM, size - CHECKED_FROM);
    snprintf(digits, CHECKSUM_DIGITS + 1, "%08x", sum);
}

bool safetensors_has_mark(const char *bytes, size_t size) {
    return size >= CHECKED_FROM && !memcmp(bytes + LENGTH_BYTES, mark, sizeof mark - 1);
}

void safetensors_seal(char *bytes, size_t size) {
    char digits[CHECKSUM_DIGITS + 1];
    if (!safetensors_has_mark(bytes, size))
        return;
    compute_checksum(bytes, size, digits);
    memcpy(bytes + CHECKSUM_AT, digits, CHECKSUM_DIGITS);
}

Text safetensors_write(Arena *arena, const Safetensors *file) {
    Text header = json_write(file->arena, file->header, JSON_COMPACT), whole = {.arena = arena};
    while (header.length % sizeof(double))
        text_append(&header, " ", 1);
    uint64_t length = header.length;
    text_append(&whole, &length, LENGTH_BYTES);
    text_append(&whole, header.data, header.length);
    text_append(&whole, file->data.data, file->data.length);
    safetensors_seal(whole.data, whole.length);
    return whole;
}

void safetensors_fail(const Safetensors *file, const char *part) {
    fail(ERROR_INPUT, "%s is damaged (%s): restore it from a copy, or compute the result again", file->name,
         part);
}

int safetensors_integer(const Safetensors *file, const json_t *value, int low, int high, const char *part) {
    json_int_t integer = json_integer_value(value);
    safetensors_require(file, json_is_integer(value) && integer >= low && integer <= high, part);
    return (int)integer;
}

Safetensors safetensors_read(Arena *arena, const char *name, const char *bytes, size_t size) {
    Safetensors file = {.arena = arena, .name = name};
    uint64_t length = 0;
    if (size >= LENGTH_BYTES)
        memcpy(&length, bytes, LENGTH_BYTES);
    safetensors_require(&file, size >= LENGTH_BYTES && length <= size - LENGTH_BYTES,
                        "it is cut short, or is no safetensors file");
    file.header = json_read(arena, bytes + LENGTH_BYTES, length);
    safetensors_require(&file, file.header, "its header is not JSON");
    file.metadata = json_object_get(file.header, "__metadata__");
    if (strcmp(json_text_at(file.metadata, "format"), "pinnace") != 0)
        fail(ERROR_INPUT, "%s is not a model that Pinnace wrote", name);
    long version = strtol(json_text_at(file.metadata, "version"), nullptr, 10);
    if (version > FORMAT_VERSION)
        fail(ERROR_INPUT,
             "%s has format version %ld, which is newer than this Pinnace reads (%d): upgrade it", name,
             version, FORMAT_VERSION);
    char digits[CHECKSUM_DIGITS + 1];
    safetensors_require(&file, safetensors_has_mark(bytes, size), "another program has rewritten it");
    compute_checksum(bytes, size, digits);
    safetensors_require(&file, !memcmp(digits, bytes + CHECKSUM_AT, CHECKSUM_DIGITS),
                        "its checksum does not match");
    file.data = (Text){.data = (char *)bytes + LENGTH_BYTES + length, .length = size - LENGTH_BYTES - length};
    return file;
}

static const char *find_tensor(const Safetensors *file, const char *key, const char *type, size_t *size) {
    const char *found_type;
    json_int_t start, end;
    int missing = json_unpack(json_object_get(file->header, key), "{ss s[II]}", "dtype", &found_type,
                              "data_offsets", &start, &end);
    safetensors_require(file,
                        !missing && !strcmp(found_type, type) && start >= 0 && start <= end &&
                            (size_t)end <= file->data.length,
                        key);
    *size = (size_t)(end - start);
    return file->data.data + start;
}

double *safetensors_get_numbers(const Safetensors *file, const char *key, size_t *count) {
    size_t size;
    const char *bytes = find_tensor(file, key, "F64", &size);
    *count = size / sizeof(double);
    return COPY(file->arena, double, bytes, *count);
}

char *safetensors_get_bytes(const Safetensors *file, const char *key, size_t *size) {
    const json_t *text = json_object_get(file->metadata, key);
    size_t length = json_string_length(text);
    const char *bytes =
        json_is_string(text) ? json_string_value(text) : find_tensor(file, key, "U8", &length);
    if (size)
        *size = length;
    return memcpy(NEW(file->arena, char, length + 1), bytes, length);
}
