#!/usr/bin/env bash
# Builds third-party projects, untouched, through their own build files, and runs their tests in the
# sandbox. The sources are Debian 12's, fetched through the mirror that apt is set to use.
#
# Usage: scripts/test-projects.sh [PROJECT...]
set -euo pipefail
cd "$(dirname "$0")/.."

readonly root=$PWD work=$PWD/target/projects
readonly all_projects=(zlib zlib_cmake zstd xz jsoncpp sqlite rust_crates)
PATH=${STOCKADE_BIN:-$root/target/release}:$PATH
export CC="stockade cc" CXX="stockade c++"
MAKEFLAGS=-j$(nproc)
export MAKEFLAGS

declare -rA tarballs=(
    [libjsoncpp]="libjsoncpp_1.9.5.orig.tar.gz f409856e5920c18d0c2fb85276e24ee607d2a09b5e7d5f0a371368903c275da2"
    [libzstd]="libzstd_1.5.4+dfsg2.orig.tar.xz 8cf4bbb65e77ec348d052c8d6230eba66d435bddf64c8b5be2fcb16880c19953"
    [sqlite3]="sqlite3_3.40.1.orig.tar.xz aaa776260ab4dc976db34aa7891819484c8676b5b2783123ebc6301e2ca5d655"
    [xz-utils]="xz-utils_5.4.1.orig.tar.xz 5d9827aa1875b21c288f78864bb26d2650b436ea8d2cad364e4921eb6266a5a5"
    [zlib]="zlib_1.2.13.dfsg.orig.tar.bz2 71feb7947e3c00ef125f83b79a4e529bde31171e5babe48b391f06758d1ab0a1"
)

# Fetches a source package into the current folder, with package lists of its own, so that it needs no root.
download() {
    local mirror
    # shellcheck disable=SC2016 # apt expands this.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    echo "deb-src ${mirror:?apt knows no Debian mirror} bookworm main" >sources.list
    mkdir -p lists/partial
    local apt=(apt-get -qq -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=/dev/null
        -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD")
    "${apt[@]}" update
    "${apt[@]}" source --download-only "$1"
}

# Unpacks a source package into the current folder.
unpack() {
    local file checksum
    read -r file checksum <<<"${tarballs[$1]}"
    [[ -e $work/downloads/$file ]] || (cd "$work/downloads" && download "$1")
    sha256sum --check --quiet <<<"$checksum  $work/downloads/$file"
    tar --extract --strip-components=1 --file "$work/downloads/$file"
}

# Fails unless each file is an image, so that no test passes by running natively.
expect_images() {
    local file
    for file; do stockade verify "$file"; done
}

test_zlib() {
    unpack zlib
    ./configure
    make test
    expect_images example examplesh minigzip libz.so
}

test_zlib_cmake() {
    unpack zlib
    # Debian's copy leaves out the Windows files that this build names but does not use.
    mkdir -p win32 && touch win32/zlib1.rc
    cmake -S . -B build -DCMAKE_BUILD_TYPE=Release
    cmake --build build
    ctest --test-dir build --output-on-failure --no-tests=error
    expect_images build/example
}

test_zstd() {
    unpack libzstd
    make zstd
    make -C tests fuzzer zstreamtest invalidDictionaries poolTests
    expect_images zstd tests/fuzzer tests/zstreamtest
    tests/fuzzer -s1 -i50 --no-big-tests
    tests/zstreamtest -s1 -i50 --no-big-tests
    tests/invalidDictionaries
    tests/poolTests
    # Where the suite finds readelf, it checks the program's ELF headers, which an image does not have.
    mkdir tools
    printf '%s\n' '#!/bin/sh' "[ \"\$1\" != readelf ] && command -v \"\$1\"" >tools/which
    chmod +x tools/which
    PATH=$PWD/tools:$PATH STOCKADE_OPTIONS+=" --env ZSTD_CLEVEL --env ZSTD_NBTHREADS" make check
}

test_xz() {
    unpack xz-utils
    ./configure
    make
    make check
    expect_images tests/.libs/test_check src/xz/.libs/xz
}

test_jsoncpp() {
    unpack libjsoncpp
    meson setup guest --buildtype=release --default-library=static
    meson compile -C guest
    CC=cc CXX=c++ meson setup native --buildtype=plain --default-library=static
    meson compile -C native jsoncpp_test
    expect_images guest/jsoncpp_test
    native/jsoncpp_test >native.txt
    guest/jsoncpp_test >guest.txt
    diff native.txt guest.txt
    meson test -C guest --print-errorlogs --timeout-multiplier 10
}

test_sqlite() {
    unpack sqlite3
    BUILD_CC=cc ./configure --disable-shared --disable-tcl --disable-readline
    make sqlite3
    expect_images sqlite3
    [[ $(./sqlite3 test.db "pragma journal_mode=wal") == wal ]]
    ./sqlite3 test.db <<'SQL'
create table squares as select value as i, value * value as square from generate_series(1, 100000);
.connection 1
.open test.db
begin; select count(*) from squares;
.connection 0
delete from squares where i % 2;
.connection 1
.once snapshot.txt
select count(*) from squares;
SQL
    # The reader kept its snapshot while the writer went on, which only a write-ahead log allows.
    [[ $(<snapshot.txt) == 100000 ]]
    [[ $(./sqlite3 test.db "select count(*), sum(square) from squares; pragma integrity_check") == \
        $'50000|166671666700000\nok' ]]
}

test_rust_crates() {
    unset CC CXX MAKEFLAGS
    local arguments=(--quiet --release --locked --manifest-path "$root/tests/projects/rust-crates/Cargo.toml")
    export CARGO_TARGET_DIR=$PWD
    cargo run "${arguments[@]}" >native.txt
    stockade cargo run "${arguments[@]}" >guest.txt
    expect_images stockade/x86_64-unknown-linux-gnu/release/rust-crates
    diff native.txt guest.txt
}

mkdir -p "$work/downloads"
failures=0
(($# > 0)) || set -- "${all_projects[@]}"
for project; do
    rm -rf "${work:?}/$project"
    mkdir -p "$work/$project/tmp"
    # Not as a condition, which would switch off `set -e` inside it.
    (
        cd "$work/$project"
        export TMPDIR=$PWD/tmp STOCKADE_OPTIONS="--dir ${PWD@Q} --env TMPDIR --env srcdir --timeout 10m"
        set -x
        "test_$project"
    ) >"$work/$project.log" 2>&1 </dev/null &
    start=$SECONDS
    if wait $!; then
        echo "ok      $project ($((SECONDS - start)) s)"
    else
        tail -n 20 "$work/$project.log"
        echo "FAILED  $project; see $work/$project.log"
        failures=$((failures + 1))
    fi
done
((failures == 0))
