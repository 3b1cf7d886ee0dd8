UV_VERSION := 0.14.0
UV := $(or $(shell command -v uv),.tools/uv/bin/uv)
GET_UV := pip install --quiet --disable-pip-version-check uv==$(UV_VERSION)
BIN := .venv/bin
INSTALL := $(UV) pip install --quiet --python $(BIN)/python -c constraints.txt -e .
COMPILE := $(BIN)/python -m compileall -q build/__editable__*
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install run model example test lint wheel-test docs bench pin

# Making an environment just for its pip takes seconds, so Python's own pip is tried first.
.tools/uv/bin/uv:
	python3 -m $(GET_UV) --target .tools/uv 2>/dev/null || \
		{ python3 -m venv .tools/uv && .tools/uv/bin/python -m $(GET_UV); }

$(BIN)/python: | $(UV)
	$(UV) venv --quiet --python python3 .venv

install: $(BIN)/python
	@$(INSTALL) --group dev
	@$(COMPILE)

# The model downloads while Prefect starts. Python compiles the libraries as it imports them, and keeps the
# bytecode: most of their code is never imported.
run: $(BIN)/python
	@$(INSTALL) --no-compile-bytecode
	@$(MAKE) --no-print-directory -j 2 model example

model:
	@$(BIN)/python -m tools.get_model

example:
	@$(COMPILE)
	$(BIN)/slow-thinker examples/software_incident_management_process.json

# Three workers for two cores, as the tests of servers spend much of their time waiting.
test: install
	$(BIN)/pytest -n 3 --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-test: install
	.ci/wheel-test $(UV)

docs: install
	$(BIN)/python -m tools.references

.tools/peers: benchmarks/baselines/requirements.txt | $(UV)
	$(UV) venv --quiet --clear --python python3 $@
	$(UV) pip install --quiet --python $@/bin/python -r $<

bench: install .tools/peers
	$(BIN)/python -m benchmarks

pin: | $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --group dev -o constraints.txt
