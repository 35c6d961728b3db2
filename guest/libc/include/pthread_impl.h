#include_next "pthread_impl.h"

// Where glibc's static initialisers put a mutex's kind. musl has no other use for this word.
#undef _m_type
#define _m_type __u.__i[4]
