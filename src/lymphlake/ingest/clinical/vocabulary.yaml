# The names and values that clinical tables use. Letter case, punctuation and spacing never matter, and a name may
# also carry a unit, a legend, or one of the `filler` phrases. Where several columns fit, the earlier name wins.

filler: [at diagnosis, at first diagnosis, at initial pathologic diagnosis, at baseline, baseline, initial, serum]

fields:
  patient_id:
    kind: id
    names: [patient id, patient identifier, cases submitter id, case submitter id, bcr patient barcode, subject id,
            dbgap subject id, usubjid, subjid, participant id, individual id, patient, pt id, pat id, pid, case id,
            patient no, patient number, study id, study number, subject, case, id, submitter id]
  sample_id:
    kind: id
    names: [sample id, sample identifier, sample, samples, gsm, geo accession, sample name, tumor sample barcode]

  age_years: {kind: age, range: [0.01, 115], names: [age, age at index, patient age]}
  sex: {kind: category, values: sex, names: [sex, gender]}
  stage:
    kind: count
    range: [1, 4]
    names: [stage, ann arbor stage, ann arbor, aa stage, clinical stage, lugano stage, ann arbor clinical stage,
            ann arbor pathologic stage, disease stage]
  ecog:
    kind: count
    range: [0, 4]
    names: [ecog, ecog ps, ecog performance status, performance status ecog, ecog score, ecog status,
            performance status, ps, who ps]
  extranodal_sites:
    kind: count
    range: [0, 20]
    names: [extranodal sites, number of extranodal sites, num extranodal, n extranodal, extranodal count, en, en sites,
            no of extranodal sites, n extranodal sites, extranodal]
  ldh:
    kind: ldh
    names: [ldh ratio, ldh, ldh elevated, elevated ldh, ldh high, high ldh, ldh raised, raised ldh, ldh level,
            lactate dehydrogenase, ldh above normal, ipi ldh, ldh ipi, ldh ipi factor]
  ldh_upper_limit:
    kind: number
    range: [1, 2000]
    names: [ldh upper limit, ldh uln, ldh upper limit of normal, ldh limit, uln, ldh norm upper]
  age_over_60: {kind: flag, names: [age over 60, ipi age, age ipi]}
  stage_advanced: {kind: flag, names: [stage advanced, advanced stage, ipi stage, ipi annarbor stage, annarbor stage ipi]}
  ecog_2_plus: {kind: flag, names: [ecog 2 plus, ipi ecog, ecog ipi]}
  extranodal_2_plus:
    kind: flag
    names: [extranodal 2 plus, ipi exbm, ipi extranodal sites, ipi extranodal, multiple extranodal ipi]
  marrow_involved: {kind: flag, names: [marrow involved, bone marrow involvement, marrow involvement, bm involvement, bone marrow]}
  cns_involved: {kind: flag, names: [cns involved, cns involvement, cns status, cns]}
  liver_gi_involved: {kind: flag, names: [liver gi involved, liver gi involvement, liver or gi involvement, liver gi]}
  lung_involved: {kind: flag, names: [lung involved, lung involvement, lung]}
  major_organ_involved: {kind: flag, names: [major organ involved, major organ involvement, nccn extranodal]}
  b_symptoms: {kind: flag, names: [b symptoms, ann arbor b symptoms]}

  ipi_recorded: {kind: count, range: [0, 5], exact: true, names: [ipi, ipi score, international prognostic index]}
  ipi_group_recorded: {kind: count, range: [0, 3], exact: true, names: []}
  r_ipi_group_recorded: {kind: count, range: [0, 2], exact: true, names: []}
  nccn_ipi_recorded: {kind: count, range: [0, 8], exact: true, names: [nccn ipi, nccn ipi score]}
  hans_recorded: {kind: category, values: hans, names: [hans, hans gcb nongcb, hans coo, coo hans, hans subtype, coo ihc]}
  cell_of_origin:
    kind: category
    values: cell_of_origin
    names: [cell of origin, coo, any coo, gene expression subgroup, abc gcb rnaseq, coo gep, coo by gep, pred combine,
            final microarray diagnosis]
  double_expressor_recorded: {kind: flag, names: [double expressor, double expresser, double expression]}
  double_hit_recorded: {kind: flag, names: [double hit, dbl hit call, dhl]}

  cd10: {kind: marker, names: [cd10 percent, cd10 ihc, ihc cd10, cd10, cd10 positive]}
  bcl6: {kind: marker, names: [bcl6 percent, bcl6 ihc, ihc bcl6, bcl6, bcl6 positive]}
  mum1: {kind: marker, names: [mum1 percent, mum1 ihc, ihc mum1, mum1, mum1 positive, mum1 irf4, irf4 ihc]}
  myc: {kind: marker, names: [myc percent, myc ihc, ihc myc, c myc ihc, myc, c myc, myc positive]}
  bcl2: {kind: marker, names: [bcl2 percent, bcl2 ihc, ihc bcl2, bcl2, bcl2 positive]}
  myc_rearranged:
    kind: flag
    names: [myc rearranged, myc fish, fish myc, myc fish status, myc translocation, myc rearrangement, myc r]
  bcl2_rearranged:
    kind: flag
    names: [bcl2 rearranged, bcl2 fish, fish bcl2, bcl2 fish status, bcl2 translocation, bcl2 rearrangement, bcl2 r]
  bcl6_rearranged:
    kind: flag
    names: [bcl6 rearranged, bcl6 fish, fish bcl6, bcl6 fish status, bcl6 translocation, bcl6 rearrangement, bcl6 r]

  # `units` multiply into the stored unit. With none stated, the one that puts the median in `usual` is taken.
  haemoglobin_g_l:
    kind: number
    range: [20, 250]
    usual: [100, 170]
    units: {g/l: 1, g/dl: 10, mmol/l: 16.11}
    names: [haemoglobin, hemoglobin, hb, hgb]
  albumin_g_l: {kind: number, range: [8, 70], usual: [25, 55], units: {g/l: 1, g/dl: 10}, names: [albumin, alb]}
  beta2_microglobulin_mg_l:
    kind: number
    range: [0.1, 60]
    usual: [1, 8]
    units: {mg/l: 1, ug/ml: 1, ug/l: 0.001, ng/ml: 0.001}
    names: [beta2 microglobulin, b2 microglobulin, b2m, beta2 mg]
  erythrocytes_1e12_l:
    kind: number
    range: [0.5, 9]
    usual: [3, 6]
    units: {10^12/l: 1, 1e12/l: 1, 10^6/ul: 1}
    names: [erythrocytes, erythrocyte count, rbc, red cell count, red blood cells]
  leukocytes_1e9_l:
    kind: number
    range: [0.05, 500]
    usual: [3, 20]
    units: &counts {10^9/l: 1, 1e9/l: 1, 10^3/ul: 1, k/ul: 1, /nl: 1, /ul: 0.001, /mm3: 0.001}
    names: [leukocytes, wbc, white cell count, white blood cells, white blood cell count, leucocytes]
  lymphocytes_1e9_l:
    {kind: number, range: [0, 500], usual: [0.5, 5], units: *counts, names: [lymphocytes, alc, lymphs, lymphocyte count]}
  neutrophils_1e9_l:
    {kind: number, range: [0, 200], usual: [2, 12], units: *counts, names: [neutrophils, anc, neutrophil count]}
  monocytes_1e9_l:
    {kind: number, range: [0, 50], usual: [0.2, 1.5], units: *counts, names: [monocytes, amc, monocyte count]}
  platelets_1e9_l:
    {kind: number, range: [1, 2500], usual: [100, 500], units: *counts, names: [platelets, plt, platelet count]}

  centre: {kind: text, names: [centre, center, hospital, institution, cohort, tissue source site, study site]}
  regimen:
    kind: regimen
    names: [regimen, firstline regimen, first line treatment, first line therapy, chemotherapy, treatment, therapy]
  rituximab: {kind: flag, names: [rituximab, rituximab given, received rituximab]}
  response:
    kind: category
    values: response
    names: [response, response to initial therapy, initial tx response, treatment response, best response,
            end of treatment response, eot response, first line response]
  rr_recorded:
    kind: category
    values: rr
    names: [relapsed refractory, relapsed or refractory, rr, rr status, relapse refractory]
  progressed: {kind: flag, names: [progressed, progression, relapsed, relapse, recurrence, progression or recurrence]}
  cause_of_death: {kind: cause, names: [cause of death, death cause, cod]}

  os_time:
    kind: time
    names: [os, os time, overall survival, overall survival time, survival, survival time, os followup, time os,
            follow up time, follow up, fu, futime, fu time, time to death or last follow up, time]
  pfs_time:
    kind: time
    names: [pfs, pfs time, progression free survival, progression free survival time, time pfs,
            progression free survival pfs time, progress free survival]
  days_to_death: {kind: time, names: [days to death]}
  days_to_last_follow_up: {kind: time, names: [days to last follow up]}
  # Under a name in `means_event`, 1 and yes are the event; under one in `means_none`, they are its absence.
  # Any other name says nothing about polarity: "Censored = 1" is used both ways.
  os_event:
    kind: event
    values: death
    means_event: [os event, event os, dead, died, death, deceased, is dead, death event, overall survival event, event]
    means_none: [alive, is alive, living]
    names: [os status, overall survival status, vital status, follow up status, status at follow up, survival status,
            status at last follow up, os stat, event indicator, fustat, status, censored, os censored, os censor,
            censor, cnsr, outcome]
  pfs_event:
    kind: event
    values: progression
    means_event: [pfs event, event pfs, progression or death, progressed or died, progression free survival event]
    means_none: []
    names: [pfs status, pfs stat, progression free survival status, progression free survival pfs status,
            progression free status, pfs censored, pfs censor]

  start_date:
    kind: date
    names: [diagnosis date, date of diagnosis, date diagnosis, dx date, date dx, diagnosed, start date,
            treatment start, treatment start date, date of treatment start, date of first treatment]
  death_date: {kind: date, names: [death date, date of death, date death, dod, died on]}
  last_seen_date:
    kind: date
    names: [last seen date, last follow up, last follow up date, date of last follow up, date last follow up,
            last contact, last contact date, date of last contact, last seen, date last seen, last fu, follow up date]
  progression_date:
    kind: date
    names: [progression date, date of progression, relapse date, date of relapse, date progression, date relapse]
  birth_date: {kind: date, names: [birth date, date of birth, dob, born]}

values:
  yes_no:
    "true": ["1", "yes", "y", "true", "t"]
    "false": ["0", "no", "n", "false", "f"]
  flag:
    "true": [positive, pos, "+", present, involved, rearranged, translocated, detected, b]
    "false": [negative, neg, "-", absent, not involved, not rearranged, normal, not detected, a, none]
  ldh:
    "true": [h, high, raised, elevated, increased, above normal]
    "false": [normal, l, low, not elevated, not raised, within normal limits, wnl]
  sex:
    female: [f, female, woman, w]
    male: [m, male, man]
  hans:
    GCB: [gcb, gc, germinal center, germinal centre]
    non-GCB: [non gcb, ngcb, non gc, ngc, abc]
  cell_of_origin:
    GCB: [gcb, gcb dlbcl]
    ABC: [abc, abc dlbcl]
    MHG: [mhg]
    unclassified: [unclassified, unclass, unc, uc, type 3, type iii, unclassified dlbcl]
  response:
    CR: [cr, cru, cmr, complete response, complete remission, complete metabolic response, complete]
    PR: [pr, pmr, partial response, partial remission, partial]
    SD: [sd, stable disease, stable]
    PD: [pd, pmd, progressive disease, progression]
    NR: [nr, no response]
  rr:
    refractory: [refractory, primary refractory]
    relapsed: [relapsed, relapse]
    R/R: [rr, relapsed refractory, "1", "yes", "y", "true"]
    non-R/R: [non rr, "0", "no", "n", "false", none, remission]
  cause:
    lymphoma: [lymphoma, dlbcl, disease, progression, progressive disease, disease progression, lymphoma related,
               relapse, dod, cancer related]
    other: [other, other cause, other causes, non lymphoma, not lymphoma, unrelated, toxicity, treatment related,
            infection, sepsis, cardiac, cardiovascular, second cancer, second malignancy, accident, doc,
            not cancer related]
  death:
    "true": [dead, deceased, died, death, expired, event, dod, doc, dead of disease, died of disease, uncensored]
    "false": [alive, living, censored, ned, awd, alive with disease, lost to follow up, ltfu, no event]
  progression:
    "true": [progressed, progression, relapsed, relapse, recurred, recurred progressed, progression or death,
             dead, deceased, died, event, uncensored]
    "false": [not progressed, no progression, no progressoin, progression free, disease free, no relapse, censored,
              no event]

# Searched for in the regimen, in this order.
regimens:
  none: supportive|palliative|no ?treatment|untreated|^none$|watch
  EPOCH-like: epoch
  CVAD-like: cvad|codox
  MTX-based: mtx|methotrexate|matrix
  CHOP-like: chop|choep|ceop|cdop|chp|cnop|gcvp|immunochemo|chemoimmuno
rituximab: ritux|^r\b|^r(?=chop|cvp|epoch|ceop|mini|choep|dhap|ice)|\br\b|chopr|immunochemo|chemoimmuno|^br$

# A file with all of a format's `columns` gets its `settings`, beneath those of cohort.yaml.
formats:
  DLBCL-Morph:
    columns: [HANS, ECOG PS, EN, OS, PFS, Follow-up Status]
    settings:
      time_unit: years
      columns:
        os_event: Follow-up Status
        hans_recorded: HANS
        ipi_group_recorded: IPI Risk Group (4 Class)
        r_ipi_group_recorded: RIPI Risk Group
      values: {os_event: {"0": "false", "1": "true"}, hans_recorded: {"0": non-GCB, "1": GCB}}
  cBioPortal:
    columns: [PATIENT_ID]
    preamble: true
    settings:
      values: {os_event: {"0": "false", "1": "true"}, pfs_event: {"0": "false", "1": "true"}}
      columns: {os_event: OS_STATUS, pfs_event: PFS_STATUS}

# A column that is not read is not stored either if its name has one of these words.
identifying: [name, names, surname, forename, firstname, lastname, fullname, initials, mrn, record, nhs, ssn, social,
              insurance, hospital number, hospital no, hospital id, chart, accession, pathology number, pathology no,
              passport, national id, address, street, city, town, postcode, postal, zip, zipcode, phone, telephone,
              tel, mobile, fax, email, e mail, birth, dob, date, datetime, year of, physician, doctor, clinician,
              consultant, kin, note, notes, comment, comments, remark, remarks, free text]
