# Sets everything up on first use, then calls .venv/bin/cheriscope. `make help` lists the targets.

PYTHON ?= python3
export PYTHON

BIN := .venv/bin
PACKAGES := sh profiling/cheriscope/system/packages.sh install
WITH_PACKAGES := PATH="$$(sh profiling/cheriscope/system/packages.sh path)"
C_FOLDERS := benchmarks micropython-cheri profiling tests toolchain

# Cross-compiling environments name their `size` program in this variable.
ifeq ($(origin SIZE),environment)
SIZE :=
endif

# The user's values travel unexpanded, in the environment: neither make nor a shell reads them.
VARIABLES := BENCH ARGS FLAGS VARY MODE MODES STAGE STAGES TARGET SAMPLER SIZE RUNS OUT \
	PROGRAM SOURCE PATCH C_MODULES AGAINST
$(foreach name,$(VARIABLES),$(eval export CHERISCOPE_MAKE_$(name) := $$(value $(name))))
unexport $(VARIABLES)
# What was typed is used or refused. Under another make, the variables may be meant for that one.
ifeq ($(MAKELEVEL),0)
export CHERISCOPE_MAKE_TYPED := $(foreach name,$(.VARIABLES),$(if $(filter command,$(origin $(name))),$(name)))
endif
# MicroPython's own make runs below this one, and must not inherit its flags or variables.
MAKEOVERRIDES :=
unexport MAKEFLAGS MFLAGS

.PHONY: help setup profile review bench sweep reproduce doctor test-quick test test-patches test-full lint
.NOTPARALLEL:

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1:/p' Makefile | \
		while IFS=: read -r name text; do printf 'make %-12s %s\n' "$$name" "$$text"; done
	@echo
	@echo 'make profile BENCH=pystone|SCRIPT.py [MODES=hybrid,purecap,c18n] [STAGE=block]'
	@echo '             [TARGET=ssh://board] [SAMPLER=perf] [SIZE=small] [OUT=FOLDER]'
	@echo '             [ARGS="arguments for the script"] [FLAGS="more flags for cheriscope"]'
	@echo 'make profile BENCH="main.c util.c"|PROGRAM=lua|PROGRAM=FILE.toml, and as above'
	@echo 'make review  SOURCE=DIR|PATCH=FILE|C_MODULES=DIR [AGAINST=REV], and as above'
	@echo 'make bench   [BENCH="pystone fft"] [STAGES=ported,frame] [RUNS=10], and as above'
	@echo 'make sweep   VARY="MACRO=32,64,128 heap=1M,4M" [MODE=purecap], and as above'

profile: .venv/installed ## Profile BENCH in each mode, into flamegraphs/BENCH/
	@exec $(BIN)/python -m cheriscope.cli.make $@

review: .venv/installed ## Measure your own change, before against after
	@exec $(BIN)/python -m cheriscope.cli.make $@

bench: .venv/installed ## Measure benchmarks across modes and stages, with intervals
	@exec $(BIN)/python -m cheriscope.cli.make $@

sweep: .venv/installed ## Try the values in VARY, mark cliffs and recommend the best
	@exec $(BIN)/python -m cheriscope.cli.make $@

reproduce: .venv/installed ## Repeat the paper's study, with its figures beside ours
	@exec $(BIN)/python -m cheriscope.cli.make $@

doctor: .venv/installed ## Report what is installed and what is missing
	@exec $(BIN)/python -m cheriscope.cli.make $@

setup: .venv/installed ## Only install what profiling needs, and .venv/bin/cheriscope
	@$(PACKAGES) build measure

test-quick: .venv/installed-dev ## Run the tests that build nothing, for everyday work
	@$(PACKAGES) build source measure perf test
	$(BIN)/pytest --numprocesses auto -m 'not slow and not full'

# One worker more than there are cores, since many of these tests wait.
test: .venv/installed-dev ## Run the tests, with each mode at the default stage
	@$(PACKAGES) build speed source measure perf test
	$(BIN)/pytest --numprocesses $$(($$(nproc) + 1)) --dist worksteal

test-patches: .venv/installed-dev ## Take out each correctness patch, and see that it is missed
	@$(PACKAGES) build speed
	$(BIN)/pytest --numprocesses auto -m full tests/port/test_patches.py

test-full: .venv/installed-dev ## Run the slow tests too, with every mode at every stage
	@$(PACKAGES) build speed source measure perf test sqlite pprof systems
	$(BIN)/pytest --numprocesses auto --dist worksteal -m ''

lint: .venv/installed-dev ## Check the style and types of the Python, JavaScript, C and C++
	@$(PACKAGES) build lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/deno fmt --quiet --check
	$(BIN)/deno lint --quiet
	$(BIN)/deno check --quiet
	find $(C_FOLDERS) -type f \( -name '*.[ch]' -o -name '*.cpp' \) \
		-exec clang-format-19 --dry-run --Werror {} +
	tools/tidy.sh

$(BIN)/pip:
	@$(PACKAGES) python
	@$(WITH_PACKAGES) "$$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { echo \
		'cheriscope: needs Python 3.11 or later; set PYTHON, or CHERISCOPE_PACKAGES=conda' >&2; exit 1; }
	@$(WITH_PACKAGES) "$$PYTHON" -m venv --clear .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	@echo 'cheriscope: installing Python packages into .venv' >&2
	@$(BIN)/python -m pip install --quiet --no-compile --editable . >&2
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	@echo 'cheriscope: installing Python packages and test tools into .venv' >&2
	@$(BIN)/python -m pip install --quiet --editable '.[dev]' >&2
	@touch .venv/installed $@
