# The pinned environment, for conda. conda-forge has no Snakemake, so pip brings the libraries.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
  - pip:
      - -r requirements.txt
