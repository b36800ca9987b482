# Reddy et al. 2017, from the paper's supplement. Its times are right; those of the cBioPortal copy are not.
clinical:
  file: mmc1-ClinicalInformation.csv
  columns: {os_event: Censored}
  values: {os_event: {0: true, 1: false}}
expression: {file: mmc2-GeneExpression.csv, unit: log2}
mutations:
  file: reddy_original_variants_with_VAF.maf.gz
  id_pattern: Reddy_(\d+)T
