// glibc's additions to streams, and the names that its newer headers give to scanf.
#include <stdarg.h>
#include <wchar.h>

#include "stdio_impl.h"
#include "variadic.h"

VARIADIC(__isoc23_scanf, vscanf(format, arguments), const char *format)
VARIADIC(__isoc23_fscanf, vfscanf(file, format, arguments), FILE *file, const char *format)
VARIADIC(__isoc23_sscanf, vsscanf(text, format, arguments), const char *text, const char *format)
VARIADIC(__isoc23_wscanf, vwscanf(format, arguments), const wchar_t *format)
VARIADIC(__isoc23_fwscanf, vfwscanf(file, format, arguments), FILE *file, const wchar_t *format)
VARIADIC(__isoc23_swscanf, vswscanf(text, format, arguments), const wchar_t *text, const wchar_t *format)

// glibc's flushes every stream, and leaves them open too.
int fcloseall(void) { return fflush(NULL); }

char *tmpnam_r(char *buffer) { return buffer ? tmpnam(buffer) : NULL; }
