PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
DATA ?= ../shared/data

.PHONY: install demo test benchmarks weights

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[test]"
	touch $@

demo: install
	$(BIN)/lymphlake demo

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_WAIT_POLICY=PASSIVE OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

benchmarks: install
	for name in accuracy nuclei shapes tables survival coverage expression relapse operations scale cohort; do \
		LYMPHLAKE_TEST_DATA=$(DATA) $(BIN)/python -m benchmarks.$$name || exit 1; \
	done

# The shipped network. It is scored on MoNuSeg, whose patients are left out of the other sets.
TRAIN = $(BIN)/lymphlake train-nuclei $(addprefix $(DATA)/nuclei/,consep tnbc brca_m2c_points) \
	--validate $(DATA)/nuclei/monuseg

build/first_round.safetensors: | install
	$(TRAIN) --steps 21000 --out $@

weights: build/first_round.safetensors
	$(TRAIN) --from $< --keep 0.5 --steps 5000 --rate 1e-3 --seed 1 --out models/nuclei/compact.safetensors
