// musl's asynchronous I/O without its hooks in close and fork, which glibc lacks too. They would link
// threads and the allocator into every program.
// Includes: musl/src
#define __aio_close __aio_unused_close
#define __aio_atfork __aio_unused_atfork
#include <aio/aio.c>
