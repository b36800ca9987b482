# Chapuy et al. 2018, table S1: 304 patients, with no outcomes. The cBioPortal files need no settings.
clinical: {file: 2017_11_14_Table_S1.txt}
