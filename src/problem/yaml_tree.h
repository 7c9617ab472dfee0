// A YAML file as a tree of raw text that remembers where each piece stood.
#pragma once

#include "problem/problem.h"

typedef enum { NODE_TEXT, NODE_LIST, NODE_MAP } NodeKind;

typedef struct Node {
    NodeKind kind;
    Origin origin; // its text is the value of a NODE_TEXT, and "" otherwise
    int last_line;
    bool plain; // text without quotes
    int count;
    const struct Node **keys, **items; // keys are text, and null in a list
    size_t weight;                     // bytes, with aliases written out
} Node;

// Every key has a value. Formulas that YAML split at their commas are whole again.
const Node *yaml_tree_read(Arena *arena, const Problem *problem);

// Fails with YAML's complaint and, where the slip is a common one, the corrected line.
[[noreturn]] void yaml_refuse(Arena *arena, const Problem *problem, Origin origin, const char *complaint);
