#!/usr/bin/env bash
# Says what the machine lacks for a purpose and installs it, then links target/lib/stockade/llvm to
# the LLVM that the build uses. `check` changes nothing: it prints that LLVM's folder, or else the
# command that installs what a build lacks.
#
# Usage: scripts/setup.sh check|build|test|lldb|projects|conformance
set -euo pipefail
cd "$(dirname "$0")/.."

readonly purpose=${1:?say what to set up: build, test, bench, projects or conformance}
readonly llvm_version=22
missing_packages=()

fail() {
    echo "setup: $*" >&2
    exit 1
}

has() {
    command -v "$1" >/dev/null
}

# need WHAT 'PACKAGE...' CHECK...
need() {
    local what=$1 packages
    read -ra packages <<<"$2"
    shift 2
    if ! "$@" >/dev/null 2>&1; then
        echo "setup: $what is missing (Debian: ${packages[*]})" >&2
        missing_packages+=("${packages[@]}")
    fi
}

# Prints the folder of an LLVM with its headers and clang. Looks where the llvm-sys crate looks.
llvm_prefix() {
    local config prefix
    for config in "${LLVM_SYS_221_PREFIX:+$LLVM_SYS_221_PREFIX/bin/llvm-config}" \
        "llvm-config-$llvm_version" llvm-config; do
        [[ $("$config" --version 2>/dev/null) == "$llvm_version".* ]] || continue
        prefix=$("$config" --prefix)
        if [[ -x $prefix/bin/clang && -x $prefix/bin/opt && -e $prefix/include/llvm-c/Core.h ]]; then
            echo "$prefix"
            return
        fi
    done
    return 1
}

llvm_has() {
    local prefix
    prefix=$(llvm_prefix) && compgen -G "$prefix/$1"
}

install_missing_packages() {
    local as_root=()
    has apt-get || fail "install the above with your system's package manager, then try again"
    if ((EUID != 0)); then
        has sudo || fail "run this as root, then try again: apt-get install ${missing_packages[*]}"
        as_root=(sudo)
    fi
    echo "setup: installing ${missing_packages[*]}" >&2
    # A broken third-party source fails the update, though Debian's own lists arrive.
    "${as_root[@]}" apt-get -qq update || echo "setup: some package lists are out of date" >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq install --yes --no-install-recommends "${missing_packages[@]}"
}

need_rust_component() {
    cargo "$1" --version >/dev/null 2>&1 && return
    echo "setup: $2 is missing" >&2
    rustup component add "$2" || fail "install $2 for your Rust toolchain, then try again"
}

[[ $(uname -sm) == "Linux x86_64" ]] || fail "Stockade needs Linux on x86-64, and this is $(uname -sm)"
has cargo || fail "Rust is missing; install it from https://rustup.rs, then try again"

need "a C compiler" "gcc libc6-dev" has cc
need "LLVM $llvm_version with clang" "llvm-$llvm_version-dev clang-$llvm_version" llvm_prefix
need "pip" python3-pip python3 -c 'import pip'
if [[ $purpose != build && $purpose != check ]]; then
    need "lld" "lld-$llvm_version" llvm_has bin/ld.lld
    need "libc++" "libc++-$llvm_version-dev libc++abi-$llvm_version-dev" llvm_has include/c++/v1/vector
    need "a C++ compiler" g++ has c++
fi
case $purpose in
    build) ;;
    check)
        ((${#missing_packages[@]} == 0)) || fail "run \`sudo apt-get install ${missing_packages[*]}\`, then try again"
        llvm_prefix
        exit
        ;;
    test)
        need_rust_component fmt rustfmt
        need_rust_component clippy clippy
        need "Python's venv" python3-venv python3 -c 'import ensurepip'
        need "Node.js with npm" "nodejs npm" hash node npm
        need "ShellCheck" shellcheck has shellcheck
        need "pkg-config" pkgconf has pkg-config
        need "CMake" cmake has cmake
        ;;
    page) need "Chromium" chromium has chromium ;;
    projects)
        need "CMake" cmake has cmake
        need "Meson" meson has meson
        need "Tcl" tcl has tclsh
        need "bzip2 and xz" "bzip2 xz-utils" hash bzip2 xz
        need "Ninja" ninja-build has ninja
        ;;
    lldb) need "lldb" "lldb-$llvm_version" llvm_has bin/lldb ;;
    bench)
        need "gdb" gdb has gdb
        need "AddressSanitizer" "libclang-rt-$llvm_version-dev" \
            llvm_has "lib/clang/$llvm_version/include/sanitizer/asan_interface.h"
        ;;
    conformance)
        need "Csmith" "csmith libcsmith-dev" test -e /usr/include/csmith/csmith.h
        need "GCC's test suite" "gcc-12-source xz-utils" compgen -G '/usr/src/gcc-12/gcc-*.tar.xz'
        ;;
    *) fail "unknown purpose: $purpose" ;;
esac
((${#missing_packages[@]} == 0)) || install_missing_packages

[[ $purpose != test ]] || scripts/python-environment.sh
if [[ $purpose == test && package-lock.json -nt node_modules/.package-lock.json ]]; then
    npm ci --ignore-scripts --loglevel=error >&2
fi

prefix=$(llvm_prefix) || fail "no LLVM $llvm_version with clang was found; set LLVM_SYS_221_PREFIX to its folder"
mkdir -p target/lib/stockade
[[ $(readlink target/lib/stockade/llvm) == "$prefix" ]] || ln -sfn "$prefix" target/lib/stockade/llvm
