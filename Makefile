PYTHON ?= python3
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
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

benchmarks: install
	for name in accuracy nuclei shapes tables survival coverage expression relapse operations scale cohort; do \
		LYMPHLAKE_TEST_DATA=$(DATA) $(BIN)/python -m benchmarks.$$name || exit 1; \
	done

# The shipped network. The first round's network outlines the nuclei that the third set marks only with a point.
# The two patients left out are also in MoNuSeg, on which the result is judged.
weights: install
	$(BIN)/lymphlake train-nuclei $(DATA)/nuclei/consep $(DATA)/nuclei/tnbc --steps 2500 --out build/teacher.safetensors
	$(BIN)/lymphlake train-nuclei $(DATA)/nuclei/consep $(DATA)/nuclei/tnbc $(DATA)/nuclei/brca_m2c_points \
		--from build/teacher.safetensors --steps 14000 --rate 1.5e-3 --exclude TCGA-A7-A13E --exclude TCGA-A7-A13F \
		--out models/nuclei/compact.safetensors
