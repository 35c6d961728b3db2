// The locales: "C" and "C.UTF-8", behind glibc's categories and its layout of locale_t.
// Replaces: locale/setlocale.c locale/newlocale.c locale/duplocale.c locale/freelocale.c locale/locale_map.c
// Replaces: ctype/__ctype_get_mb_cur_max.c
#include <errno.h>
#include <langinfo.h>
#include <stdbool.h>
#include <string.h>
#include <strings.h>

#include "locale_impl.h"

// glibc has six more categories after LC_ALL. Here they always follow LC_MESSAGES.
enum { CATEGORIES = 13, ALL_MASK = (1 << CATEGORIES) - 1 - (1 << LC_ALL) };

// glibc's headers, and libc++ through them, read the tables straight from a locale.
struct locale {
    union {
        struct __locale_struct musl;
        void *categories[CATEGORIES];
    };

    const unsigned short *classes;
    const int32_t *lower, *upper;
};

const unsigned short **__ctype_b_loc(void);
const int32_t **__ctype_tolower_loc(void), **__ctype_toupper_loc(void);

static const char *const category_names[CATEGORIES] = {
    "LC_CTYPE", "LC_NUMERIC", "LC_TIME",    "LC_COLLATE",   "LC_MONETARY",    "LC_MESSAGES",       "LC_ALL",
    "LC_PAPER", "LC_NAME",    "LC_ADDRESS", "LC_TELEPHONE", "LC_MEASUREMENT", "LC_IDENTIFICATION",
};

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool is(const char *name, size_t length, const char *expected) {
    return length == strlen(expected) && strncasecmp(name, expected, length) == 0;
}

// `name` may list one locale for each category, as setlocale returns it.
static const struct __locale_map *find(int category, const char *name) {
    if (!*name) {
        // Of the user's own locale, only the encoding can be had.
        name = variable("LC_ALL") ?: variable(category_names[category]) ?: variable("LANG") ?: "C";
        return strcasestr(name, ".utf-8") || strcasestr(name, ".utf8") ? &__c_dot_utf8 : NULL;
    }
    const char *entry = strstr(name, category_names[category]);
    if (entry && (entry = strchr(entry, '='))) name = entry + 1;
    size_t length = strcspn(name, ";");
    if (is(name, length, "C") || is(name, length, "POSIX")) return NULL;
    return is(name, length, "C.UTF-8") || is(name, length, "C.utf8") ? &__c_dot_utf8 : LOC_MAP_FAILED;
}

// Changes the categories in `mask`, all of them or none.
static bool change(struct __locale_struct *locale, int mask, const char *name) {
    struct __locale_struct changed = *locale;
    for (int category = 0; category < CATEGORIES; category++) {
        if (category == LC_ALL || !(mask >> category & 1)) continue;
        const struct __locale_map *found = find(category, name);
        if (found == LOC_MAP_FAILED) return errno = ENOENT, false;
        if (category < LC_ALL) changed.cat[category] = found;
    }
    *locale = changed;
    return true;
}

static char *name_of(int category) {
    const struct __locale_map *map = libc.global_locale.cat[category < LC_ALL ? category : LC_MESSAGES];
    return map ? (char *)map->name : "C";
}

char *setlocale(int category, const char *name) {
    static char list[CATEGORIES * sizeof "LC_IDENTIFICATION=C.UTF-8"];
    if ((unsigned)category >= CATEGORIES) return errno = EINVAL, NULL;
    if (name && !change(&libc.global_locale, category == LC_ALL ? ALL_MASK : 1 << category, name))
        return NULL;
    bool mixed = false;
    for (int other = 1; other < LC_ALL; other++)
        mixed |= libc.global_locale.cat[other] != libc.global_locale.cat[0];
    if (category != LC_ALL || !mixed) return name_of(category);
    char *end = list;
    for (int each = 0; each < CATEGORIES; each++)
        if (each != LC_ALL)
            end = stpcpy(stpcpy(stpcpy(stpcpy(end, each ? ";" : ""), category_names[each]), "="),
                         name_of(each));
    return list;
}

locale_t duplocale(locale_t original) {
    struct locale *copy = __libc_malloc(sizeof *copy);
    if (!copy) return NULL;
    *copy = (struct locale){.musl = original == LC_GLOBAL_LOCALE ? libc.global_locale : *original,
                            .classes = *__ctype_b_loc(),
                            *__ctype_tolower_loc(),
                            *__ctype_toupper_loc()};
    return &copy->musl;
}

locale_t newlocale(int mask, const char *name, locale_t base) {
    if (mask == 1 << LC_ALL) mask = ALL_MASK;
    if (!name || mask & ~ALL_MASK) return errno = EINVAL, NULL;
    struct __locale_struct fresh = {0};
    if (!change(base ? base : &fresh, mask, name)) return NULL;
    return base ? base : duplocale(&fresh);
}

void freelocale(locale_t locale) { __libc_free(locale); }

weak_alias(duplocale, __duplocale);
weak_alias(newlocale, __newlocale);
weak_alias(freelocale, __freelocale);

size_t __ctype_get_mb_cur_max(void) { return CURRENT_UTF8 ? 6 : 1; }

char *nl_langinfo_l(nl_item item, locale_t locale) {
    return item == CODESET && !locale->cat[LC_CTYPE] ? "ANSI_X3.4-1968" : __nl_langinfo_l(item, locale);
}

char *nl_langinfo(nl_item item) { return nl_langinfo_l(item, CURRENT_LOCALE); }
