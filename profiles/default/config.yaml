# Snakemake loads this profile on top of any other, so cores and resources must stay out of it.
rerun-triggers: [mtime] # digests in file names do the rest
ignore-incomplete: true # files are written whole or not at all
nolock: true # Leeway locks the results folder itself, and needs no --unlock
keep-going: true
scheduler: greedy
