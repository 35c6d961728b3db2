// The names and texts of errors and signals.
// Replaces: string/strerror_r.c string/strsignal.c network/gai_strerror.c
// Headers: glibc
#include <errno.h>
#include <locale.h>
#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "messages.h"

#define LOOK_UP(table, index) ((unsigned)(index) < sizeof table / sizeof *table ? table[index] : NULL)
#define ERROR_NAME(name, text) [name] = #name,
#define ERROR_TEXT(name, text) [name] = text,
#define SIGNAL_NAME(name, text) [SIG##name] = #name,
#define SIGNAL_TEXT(name, text) [SIG##name] = text,

static const char *const error_names[] = {"0", ERRORS(ERROR_NAME)};
static const char *const error_texts[] = {"Success", ERRORS(ERROR_TEXT)};
static const char *const signal_names[] = {SIGNALS(SIGNAL_NAME)};
static const char *const signal_texts[] = {SIGNALS(SIGNAL_TEXT)};
static const char *const resolver_texts[] = {
    [-EAI_BADFLAGS] = "Bad value for ai_flags",
    [-EAI_NONAME] = "Name or service not known",
    [-EAI_AGAIN] = "Temporary failure in name resolution",
    [-EAI_FAIL] = "Non-recoverable failure in name resolution",
    [-EAI_NODATA] = "No address associated with hostname",
    [-EAI_FAMILY] = "ai_family not supported",
    [-EAI_SOCKTYPE] = "ai_socktype not supported",
    [-EAI_SERVICE] = "Servname not supported for ai_socktype",
    [-EAI_ADDRFAMILY] = "Address family for hostname not supported",
    [-EAI_MEMORY] = "Memory allocation failure",
    [-EAI_SYSTEM] = "System error",
};

static _Thread_local char unknown[32];

const char *strerrorname_np(int error) { return LOOK_UP(error_names, error); }

const char *strerrordesc_np(int error) { return LOOK_UP(error_texts, error); }

const char *sigabbrev_np(int signal) { return LOOK_UP(signal_names, signal); }

const char *sigdescr_np(int signal) { return LOOK_UP(signal_texts, signal); }

const char *gai_strerror(int error) { return LOOK_UP(resolver_texts, -(unsigned)error) ?: "Unknown error"; }

char *strerror_r(int error, char *buffer, size_t size) {
    const char *text = strerrordesc_np(error);
    if (!text) snprintf(buffer, size, "Unknown error %d", error);
    return text ? (char *)text : buffer;
}

char *strerror(int error) { return strerror_r(error, unknown, sizeof unknown); }

char *strerror_l(int error, locale_t locale) { return strerror(error); }

int __xpg_strerror_r(int error, char *buffer, size_t size) {
    size_t length = snprintf(buffer, size, "%s", strerror(error));
    return !strerrordesc_np(error) ? EINVAL : length >= size ? ERANGE : 0;
}

char *strsignal(int signal) {
    if (sigdescr_np(signal)) return (char *)sigdescr_np(signal);
    if (signal < SIGRTMIN || signal > SIGRTMAX)
        snprintf(unknown, sizeof unknown, "Unknown signal %d", signal);
    else
        snprintf(unknown, sizeof unknown, "Real-time signal %d", signal - SIGRTMIN);
    return unknown;
}
