# Snakemake loads this profile on top of any other, so cores and resources must stay out of it.
rerun-triggers: [mtime] # digests in file names do the rest
rerun-incomplete: true
keep-going: true
scheduler: greedy
