// The most that a problem file may hold. docs/limits.md lists these.
#pragma once

enum {
    MOST_FILE_BYTES = 1 << 20,
    MOST_EXPANDED_BYTES = 4 << 20, // with every alias written out
    MOST_NESTING = 16,
    MOST_ENTRIES = 4096, // of one list or mapping
    MOST_NAMES = 1024,   // constants, and likewise definitions
    MOST_NAME_BYTES = 64,
    MOST_PARAMETERS = 64,
    MOST_FIELDS = 64,          // states, and likewise controls and unknowns
    MOST_FORMULA_SIZE = 50000, // operations, with definitions and derivatives written out
    MOST_TOTAL_SIZE = 1000000,
    MOST_PLACED = 4096, // conditions, costs and limits, face by face
    MOST_TABLES = 64,   // and likewise data files
    MOST_TABLE_BYTES = 64 << 20,
    MOST_TOTAL_TABLE_BYTES = 256 << 20, // a file counts each time it is named
    MOST_MEASUREMENTS = 500000,
    MOST_JUMPS = 10000,
    MOST_SENSORS = 4096,
    MOST_HISTORY = 256,
    MOST_PERIODS = 1000000,
};
