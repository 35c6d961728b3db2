# Each target first says what the machine lacks, and installs it.

PREFIX ?= /usr/local
TOOLS := target/lib/stockade
PYTHON := target/python/venv/bin/python
COMMAND_ALIASES := stockade-cc stockade-c++ stockade-ar stockade-ranlib

# Tests and lints use the release profile too, so that they share its compiled crates.
CARGO_FLAGS := --release --locked --workspace

# Completes the installation around the executables in target/$(1).
define install_tools
	ln -sfn ../../$(1)/stockade-compiler $(TOOLS)/stockade-compiler
	for alias in $(COMMAND_ALIASES); do ln -sfn stockade target/$(1)/$$alias; done
	scripts/c-prefix.sh $(1)
	ln -sfn ../../../target/$(1)/libstockade_python.so bindings/python/stockade/_native.abi3.so
	ln -sfn ../../target/$(1)/libstockade_node.so bindings/node/stockade.node
	target/$(1)/stockade-sysroot --llvm $(TOOLS)/llvm/bin
endef

# The rules name paths below target/, whatever the user's Cargo settings say.
export CARGO_TARGET_DIR := $(CURDIR)/target

.PHONY: build install dist test-packages dev demo test lint test-lldb vscode test-page test-projects bench conformance
.NOTPARALLEL:

## target/release/stockade and the C library, with their compiler and sysroot in target/lib/stockade.
build:
	scripts/setup.sh build
	cargo build $(CARGO_FLAGS) --exclude stockade-bench
	$(call install_tools,release)

## Copies those to PREFIX.
install: build
	scripts/install.sh "$(DESTDIR)$(PREFIX:~/%=$(HOME)/%)"

## A wheel, an npm tarball and an archive of what `make install` copies, in target/dist.
dist: build
	scripts/setup.sh test
	scripts/dist.sh

## Installs each package outside the checkout, and calls a guest. ARGS can name some steps.
test-packages: dist
	scripts/test-packages.sh $(ARGS)

## Like `build`, without optimisation, as target/debug/stockade.
dev:
	scripts/setup.sh build
	cargo build --workspace
	$(call install_tools,debug)

## Runs SQLite in the sandbox, then contains a crash.
demo: build
	scripts/demo.sh

## The linters and the tests.
test: lint build
	cargo test $(CARGO_FLAGS) --no-fail-fast
	$(PYTHON) -m pytest
	STOCKADE_CACHE=$(CURDIR)/target/test-cache node --test bindings/node/test/*.test.*js tests/debugger/*.test.js

lint:
	scripts/setup.sh test
	cargo fmt --all --check
	rustfmt --check --edition 2024 bench/embedding/src/main.rs
	find tests/debugger tests/projects tests/packages -name "*.rs" -exec rustfmt --check --edition 2024 {} +
	shellcheck .ci/run scripts/*.sh
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check --exclude '*.md'
	$(PYTHON) -m mypy
	node_modules/.bin/eslint --max-warnings 0
	node_modules/.bin/tsc --project bindings/node
	node_modules/.bin/tsc --project crates/stockade-profile/src/page
	node_modules/.bin/tsc --project tests/debugger
	$(TOOLS)/llvm/bin/clang -fsyntax-only -Wall -Wextra -Werror tests/debugger/programs/*.c tests/debugger/programs/*.cpp
	$(TOOLS)/llvm/bin/clang -fsyntax-only -Wall -Wextra -Werror bindings/node/test/guests/*.c bindings/node/bench/*.c
	scripts/vendor-sources.sh
	$(TOOLS)/llvm/bin/clang -fsyntax-only -Wall -Wextra -Werror -Itarget/sources/libsqlite3-sys/sqlite3 examples/*.c
	$(TOOLS)/llvm/bin/clang -fsyntax-only -Wall -Wextra -Werror -Ibindings/c/include tests/packages/*.c
	cargo clippy $(CARGO_FLAGS) --all-targets -- -D warnings

## Checks that lldb shows, for native builds, the values that the debugger's tests expect.
test-lldb:
	scripts/setup.sh test
	scripts/setup.sh lldb
	node --test tests/debugger/compare-with-lldb.js

## Packs the extension for VS Code as target/stockade.vsix.
vscode:
	scripts/setup.sh test
	cd editors/vscode && npm ci --ignore-scripts --loglevel=error && npm run package -- --out ../../target/stockade.vsix

## Uses the profiler's page in headless Chromium.
test-page: build
	scripts/setup.sh test
	scripts/setup.sh page
	node --test tests/profiles/page.test.js

## Builds and tests third-party projects through their own build files.
test-projects: build
	scripts/setup.sh projects
	scripts/test-projects.sh

## Times the workloads beside native builds. ARGS can name some.
bench: build
	scripts/setup.sh test
	scripts/setup.sh bench
	scripts/vendor-sources.sh
	cargo run --release --locked -p stockade-bench -- $(ARGS)

## GCC's torture tests and Csmith programs. ARGS=--help lists the ways to run fewer.
conformance: build
	scripts/setup.sh conformance
	cargo run --release --locked -p stockade-bench --bin stockade-conformance -- $(ARGS)
