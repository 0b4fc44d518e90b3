PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt

.PHONY: demo test lint faults soak bench docs

demo: .venv/.product
	$(BIN)/seqrec demo

test: .venv/.dev
	$(BIN)/python -c "import streams.replica as r; r.warm_up()"  # compile once, not in each process
	$(BIN)/pytest --numprocesses 3 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Every fault of the suite, with five seeds instead of one.
faults: .venv/.dev
	SEQREC_TEST_ROUNDS=5 $(BIN)/pytest tests/faults

soak: .venv/.product
	$(BIN)/python -m benchmarks.soak

# DATA is a folder of the public rating sets; see docs/performance.md.
bench: .venv/.bench
	$(BIN)/python -m benchmarks $(DATA)

# The pages and schemas that are generated from the code.
docs: .venv/.product
	$(BIN)/python -m workers.reference docs

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/.product: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	@touch $@

.venv/.%: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[$*]'
	@touch $@
