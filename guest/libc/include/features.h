#include_next <features.h>

// Unlike musl's, this expands `old`, so that an alias follows a function that `// Wraps:` has renamed.
#undef weak_alias
#define weak_alias(old, new) weak_alias_expanded(old, new)
#define weak_alias_expanded(old, new) extern __typeof(old) new __attribute__((__weak__, __alias__(#old)))
