description: >-
  The predicates that the portable tasks need, for MIMIC-IV. Hospital labs are listed in both spellings that
  ETLs use, LAB//<item> and LAB//RESULT//<item>. Six-digit items are charted in the ICU.

predicates:
  hospital_admission:
    code: {regex: "^HOSPITAL_ADMISSION//"}
  hospital_discharge:
    code: {regex: "^HOSPITAL_DISCHARGE//"}
  icu_admission:
    code: {regex: "^ICU_ADMISSION//"}
  icu_discharge:
    code: {regex: "^ICU_DISCHARGE//"}
  ED_registration:
    code: {regex: "^ED_REGISTRATION(?://|$)"}
  ED_discharge:
    code: {regex: "^ED_OUT(?://|$)"}

  creatinine:
    code: &creatinine
      any:
        - LAB//50912//mg/dL
        - LAB//RESULT//50912//mg/dL
        - LAB//52546//mg/dL
        - LAB//RESULT//52546//mg/dL
  abnormally_high_creatinine:
    code: *creatinine
    value_min: 1.3

  sodium:
    code: &sodium
      any:
        - LAB//50983//mEq/L
        - LAB//RESULT//50983//mEq/L
        - LAB//52623//mEq/L
        - LAB//RESULT//52623//mEq/L
        - LAB//220645//mEq/L
  abnormally_low_sodium:
    code: *sodium
    value_max: 135

  bicarbonate:
    code: &bicarbonate
      any:
        - LAB//50882//mEq/L
        - LAB//RESULT//50882//mEq/L
        - LAB//227443//mEq/L
  abnormally_low_bicarbonate:
    code: *bicarbonate
    value_max: 22

  hemoglobin:
    code: &hemoglobin
      any:
        - LAB//51222//g/dL
        - LAB//RESULT//51222//g/dL
        - LAB//50811//g/dL
        - LAB//RESULT//50811//g/dL
        - LAB//220228//g/dl
  abnormally_low_hemoglobin:
    code: *hemoglobin
    value_max: 13

  wbc:
    code: &wbc
      any:
        - LAB//51301//K/uL
        - LAB//RESULT//51301//K/uL
        - LAB//51300//K/uL
        - LAB//RESULT//51300//K/uL
        - LAB//220546//K/uL
  abnormally_high_wbc:
    code: *wbc
    value_min: 11

  platelets:
    code: &platelets
      any:
        - LAB//51265//K/uL
        - LAB//RESULT//51265//K/uL
        - LAB//227457//K/uL
  abnormally_low_platelets:
    code: *platelets
    value_max: 150

  map:
    code: &map
      any:
        - LAB//220052//mmHg
        - LAB//220181//mmHg
        - LAB//225312//mmHg
  abnormally_low_map:
    code: *map
    value_max: 65
