# Each target does its own set-up, given rustup's Rust, Python 3.11 or later, and make.
# `make test` also needs Node.js with npm.

PYTHON ?= python3
VENV ?= .venv
BENCH_VENV ?= target/bench-venv
BENCH_DATA ?= target/bench-data
DIR ?= target/standin

WASM := target/snowsink.wasm
AZURITE := target/azurite/installed
GUEST := --package snowsink-guest --target wasm32-wasip2
SIMD := CARGO_TARGET_WASM32_WASIP2_RUSTFLAGS=-Ctarget-feature=+simd128

.PHONY: build wasm demo test lint standin bench wasm-target

# target/release/snowsink, with its component inside.
build: wasm-target
	cargo build --release --locked

# The component that needs standard WASI alone.
wasm: wasm-target
	$(SIMD) cargo build --locked --profile component $(GUEST)
	cp target/wasm32-wasip2/component/snowsink_guest.wasm $(WASM)

demo: build $(VENV)/installed
	PYTHONPATH=tests $(VENV)/bin/python examples/demo.py

# The packages are tested one by one, so that each keeps the features that it is built with.
test: lint build wasm $(AZURITE)
	cargo test --release --locked --package snowsink-guest --package snowsink-fuzz
	cargo test --release --locked --package snowsink
	$(VENV)/bin/pytest --numprocesses 2 $(ARGS)

# SNOWSINK_COMPONENT spares the host's check a build of the guest.
lint: wasm $(VENV)/installed
	cargo fmt --all --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(SIMD) cargo clippy --release --locked $(GUEST) -- -D warnings
	$(SIMD) cargo clippy --release --locked $(GUEST) --features host-crypto -- -D warnings
	SNOWSINK_COMPONENT=$(CURDIR)/$(WASM) \
		cargo clippy --release --locked --workspace --all-targets -- -D warnings

standin: $(VENV)/installed
	PYTHONPATH=tests exec $(VENV)/bin/python -m standin $(DIR)

# `make bench ARGS=--help` lists the options.
bench: build wasm $(BENCH_VENV)/installed
	$(BENCH_VENV)/bin/python -m bench --data $(BENCH_DATA) $(ARGS)

wasm-target:
	@scripts/install-wasm-target

# Microsoft's emulator of Azure storage. Later versions need Node.js 22.
$(AZURITE):
	npm install --prefix $(@D) --no-audit --no-fund --ignore-scripts --loglevel error azurite@3.35.0
	touch $@

$(VENV)/installed: tests/requirements.txt
$(BENCH_VENV)/installed: bench/requirements.txt
$(VENV)/installed $(BENCH_VENV)/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --requirement $^
	touch $@
