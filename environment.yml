# conda env create -f environment.yml && conda activate twentyq
# Make then uses this environment. The dependencies are listed in pyproject.toml.
name: twentyq
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - make
  - pip
  - pip:
      - --constraint requirements.lock
      - --editable .[notebooks]
