# Lenz et al. 2008 (GEO GSE10846): the CHOP arm. Both arms share one table of outcomes.
clinical:
  file: outcomes.csv
  where: {regimen: CHOP}
expression: {file: chop_log2.csv.gz, unit: log2}
