#!/usr/bin/env bash
# Installs Stockade in each way that docs/installing.md gives, outside the checkout, and calls a guest.
# The packages are those of `make dist`. What comes through git is the last commit.
#
# Usage: scripts/test-packages.sh [STEP...]
set -euo pipefail
cd -P "$(dirname "$0")/.."

readonly all_steps=(archive wheel npm path_dependency cargo_install git_dependency pip_git)
readonly root=$PWD dist=$PWD/target/dist inputs=$PWD/tests/packages work=$PWD/target/packages
readonly repository=file://$root

unset STOCKADE_HOME MAKEFLAGS MAKELEVEL
# The steps that build share what they can, also with later runs.
export CARGO_TARGET_DIR=$work/cargo STOCKADE_WORK=$work/tools

# Runs a command as a user who has set nothing, and has no Rust.
as_new_user() {
    env --ignore-environment HOME="$PWD/home" PATH=/usr/bin:/bin "$@"
}

prints() {
    local expected=$1 output
    shift
    output=$(as_new_user "$@")
    [[ $output == "$expected" ]]
}

fails_with() {
    local phrase=$1 output
    shift
    if output=$(as_new_user "$@" 2>&1); then
        return 1
    fi
    [[ $output == *"$phrase"* ]]
}

# The folder has its notices, and no file or link in it names the checkout or needs LLVM to load.
check_contents() {
    local notices found
    notices=$(find "$1" -name THIRD-PARTY-NOTICES.txt)
    grep --quiet 'Rich Felker' "$notices"
    grep --quiet '^iced-x86 ' "$notices"
    found=$(
        grep --recursive --files-with-matches --fixed-strings "$root/" "$1" || true
        find "$1" -lname '/*' -o -xtype l
        find "$1" \( -name '*.so' -o -name '*.node' -o -path '*/bin/stockade' \) -exec ldd {} + | grep LLVM || true
    )
    [[ -z $found ]]
}

new_rust_host() {
    cargo new --quiet --vcs none host
    cp "$inputs/host.rs" host/src/main.rs
    echo "stockade = { $1 }" >>host/Cargo.toml
    cargo build --manifest-path host/Cargo.toml
    # Away from the tools that lie above the shared target folder.
    mv "$CARGO_TARGET_DIR/debug/host" rust-host
}

install_in_python() {
    python3 -m venv venv
    venv/bin/pip install "$1"
    prints $'4.0 18\ntrapped' venv/bin/python host.py
    check_contents venv/lib/python*/site-packages/stockade
}

test_archive() {
    tar --extract --file "$dist"/stockade-*.tar.gz
    mv stockade-*-linux prefix
    check_contents prefix
    ln -s prefix/bin/stockade linked
    prints "Hello from the sandbox" ./linked run hello.c
    as_new_user prefix/bin/stockade-cc -o hello hello.c
    prints "Hello from the sandbox" ./hello

    local flags
    read -ra flags < <(PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig pkg-config --cflags --libs stockade)
    cc -o shared-host host.c "${flags[@]}"
    prints 3 ./shared-host
    read -ra flags < <(PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig pkg-config --cflags --libs stockade-static)
    cc -o static-host host.c "${flags[@]}"
    fails_with STOCKADE_HOME ./static-host
    prints 3 PATH="$PWD/prefix/bin:/usr/bin" ./static-host

    as_new_user ./linked build -o hello.stk hello.c
    fails_with "apt-get install clang-22" PATH=/nowhere ./linked run hello.c
    rm -r prefix/lib
    prints "Hello from the sandbox" PATH=/nowhere ./linked run hello.stk
}

test_wheel() {
    install_in_python "$dist"/stockade-*.whl
}

test_pip_git() {
    install_in_python "git+$repository"
}

test_npm() {
    echo '{}' >package.json
    npm install --no-audit --no-fund "$dist"/stockade-*.tgz
    prints $'4 18\ntrapped' "$(node --print process.execPath)" host.mjs
    check_contents node_modules/stockade
}

test_cargo_install() {
    # In a shared target folder, `cargo install` would take an earlier commit's crates for this one's.
    cargo clean --release --workspace --manifest-path "$root/Cargo.toml"
    cargo install --locked --root installed --git "$repository" stockade-cli
    # The tools were built with it, so the first run has no progress to show.
    prints "Hello from the sandbox" installed/bin/stockade run hello.c 2>errors
    [[ $(grep --count Building errors) == 0 ]]
}

test_git_dependency() {
    new_rust_host "git = \"$repository\""
    prints 3 ./rust-host
    rm -r "$XDG_DATA_HOME"
    fails_with rustup.rs ./rust-host
    [[ $(./rust-host 2>errors) == 3 ]]
    grep --quiet Building errors
}

test_path_dependency() {
    new_rust_host "path = \"$root/crates/stockade\""
    prints 3 ./rust-host
    [[ ! -e $XDG_DATA_HOME ]]
}

(($# > 0)) || set -- "${all_steps[@]}"
for step; do
    declare -F "test_$step" >/dev/null || {
        echo "test-packages: there is no step $step; choose from: ${all_steps[*]}" >&2
        exit 1
    }
done

scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$work"
failures=0
for step; do
    cp --recursive "$inputs" "$scratch/$step"
    # Not as a condition, which would switch off `set -e` inside it.
    (
        cd "$scratch/$step"
        export XDG_DATA_HOME=$PWD/data STOCKADE_CACHE=$PWD/cache
        # The trace must stay out of the output that the checks read.
        exec {BASH_XTRACEFD}>&2
        set -x
        "test_$step"
    ) >"$work/$step.log" 2>&1 </dev/null &
    start=$SECONDS
    if wait $!; then
        echo "ok      $step ($((SECONDS - start)) s)"
    else
        tail -n 20 "$work/$step.log"
        echo "FAILED  $step; see $work/$step.log"
        failures=$((failures + 1))
    fi
done
((failures == 0))
