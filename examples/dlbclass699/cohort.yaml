# getzlab/DLBCL-Classifier. Its patients are those of Schmitz and Chapuy.
clinical:
  file: tableS1_classifier_merged.tsv
  time_unit: years
  values: {pfs_event: {0: false, 1: true}}
mutations:
  file: DLBCL.699.163drivers.Sep_23_2022.tsv
  mutated: [2, 3]  # 1 is a silent mutation, or a low-level change in copy number
