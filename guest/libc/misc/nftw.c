// Walking a tree of files, with glibc's constants and FTW_ACTIONRETVAL.
// Headers: glibc
// Replaces: legacy/ftw.c
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct walk {
    int (*visit)(const char *, const struct stat *, int, struct FTW *);
    int flags;
    // ftw has fewer kinds of entry.
    bool is_ftw;
    // Where the walk began, which FTW_CHDIR leaves.
    int origin;
    char path[PATH_MAX];
};

// The folders on the way down.
struct ancestor {
    const struct ancestor *parent;
    const struct stat *status;
};

static int enter_parent(struct walk *walk, int base) {
    char first = walk->path[base];
    walk->path[base] = 0;
    int result = fchdir(walk->origin) || (base && chdir(walk->path)) ? -1 : 0;
    walk->path[base] = first;
    return result;
}

static int visit(struct walk *walk, const struct stat *status, int kind, struct FTW place) {
    if (walk->flags & FTW_CHDIR && enter_parent(walk, place.base)) return -1;
    return walk->visit(walk->path, status, walk->is_ftw && kind == FTW_SLN ? FTW_NS : kind, &place);
}

static bool asks(const struct walk *walk, int result, int action) {
    return walk->flags & FTW_ACTIONRETVAL && result == action;
}

static int walk_entry(struct walk *walk, const struct ancestor *above, struct FTW place);

static int walk_folder(struct walk *walk, DIR *folder, const struct ancestor *here, int level) {
    size_t length = strlen(walk->path), base = length + (walk->path[length - 1] != '/');
    int result = 0;
    for (struct dirent *entry; !result && (entry = readdir(folder));) {
        if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")) continue;
        if (base + strlen(entry->d_name) >= sizeof walk->path) return errno = ENAMETOOLONG, -1;
        walk->path[base - 1] = '/';
        strcpy(walk->path + base, entry->d_name);
        result = walk_entry(walk, here, (struct FTW){base, level});
    }
    walk->path[length] = 0;
    return asks(walk, result, FTW_SKIP_SIBLINGS) ? 0 : result;
}

static int walk_entry(struct walk *walk, const struct ancestor *above, struct FTW place) {
    struct stat status;
    int kind, result = 0;
    if (fstatat(walk->origin, walk->path, &status, walk->flags & FTW_PHYS ? AT_SYMLINK_NOFOLLOW : 0) == 0)
        kind = S_ISDIR(status.st_mode) ? FTW_D : S_ISLNK(status.st_mode) ? FTW_SL : FTW_F;
    else if (errno == ENOENT && fstatat(walk->origin, walk->path, &status, AT_SYMLINK_NOFOLLOW) == 0)
        kind = FTW_SLN;
    else if (above && (errno == EACCES || errno == ENOENT))
        kind = FTW_NS;
    else
        return -1;
    if (kind != FTW_NS && above && walk->flags & FTW_MOUNT && status.st_dev != above->status->st_dev)
        return 0;

    DIR *folder = NULL;
    if (kind == FTW_D) {
        for (const struct ancestor *other = above; other; other = other->parent)
            if (other->status->st_dev == status.st_dev && other->status->st_ino == status.st_ino) return 0;
        int descriptor = openat(walk->origin, walk->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (descriptor < 0 && errno == EACCES)
            kind = FTW_DNR;
        else if (descriptor < 0)
            return -1;
        else if (!(folder = fdopendir(descriptor)))
            return close(descriptor), -1;
    }
    if (!folder || !(walk->flags & FTW_DEPTH)) result = visit(walk, &status, kind, place);
    if (folder) {
        if (!result) result = walk_folder(walk, folder, &(struct ancestor){above, &status}, place.level + 1);
        closedir(folder);
        if (!result && walk->flags & FTW_DEPTH) result = visit(walk, &status, FTW_DP, place);
    }
    return asks(walk, result, FTW_SKIP_SUBTREE) ? 0 : result;
}

static int walk_tree(struct walk *walk, const char *root) {
    size_t length = strlen(root);
    while (length > 1 && root[length - 1] == '/') length--;
    if (length >= sizeof walk->path) return errno = ENAMETOOLONG, -1;
    memcpy(walk->path, root, length);
    walk->origin = walk->flags & FTW_CHDIR ? open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC) : AT_FDCWD;
    if (walk->origin == -1) return -1;
    const char *slash = strrchr(walk->path, '/');
    int result = walk_entry(walk, NULL, (struct FTW){slash ? slash + 1 - walk->path : 0, 0});
    if (walk->flags & FTW_CHDIR) {
        if (fchdir(walk->origin) && !result) result = -1;
        close(walk->origin);
    }
    return asks(walk, result, FTW_SKIP_SIBLINGS) ? 0 : result;
}

int nftw(const char *root, __nftw_func_t visit, int descriptors, int flags) {
    return walk_tree(&(struct walk){visit, flags}, root);
}

// The callback ignores the extra argument, as the calling convention allows.
int ftw(const char *root, __ftw_func_t visit, int descriptors) {
    return walk_tree(&(struct walk){(__nftw_func_t)(void *)visit, 0, true}, root);
}
