# Lenz et al. 2008 (GEO GSE10846): the R-CHOP arm. Both arms share one table of outcomes.
clinical:
  file: outcomes.csv
  where: {regimen: R-CHOP}
expression: {file: rchop_log2.csv.gz, unit: log2}
