# Scores, onsets and labels on concepts. The anchor event is an admission to intensive care.
moments:
  icu_discharge: {codes: CONCEPT//icu_discharge}
  last_hospital_admission: {if_present: CONCEPT//hospital_admission, pick: previous}
  next_hospital_admission: {if_present: CONCEPT//hospital_admission}

definitions:
  adult_in_intensive_care:
    - {name: adult, value: {codes: CONCEPT//age, op: ">=", x: 18}}
    - {name: still in intensive care, none: {codes: CONCEPT//icu_discharge, from: anchor}}

scores:
  in_intensive_care:
    description: Whether T is within the stay
    all_of:
      - {duration: {from: anchor, to: T}, is: {at_least: 0}}
      - {occurs: icu_discharge, is: {below: 1}}

  body_weight:
    description: The latest weight, in kg
    value: {if_present: CONCEPT//weight}

  coma_scale:
    description: Glasgow Coma Scale, in which a part that was not charted in 6 hours is normal
    first_of:
      - value: {if_present: CONCEPT//gcs, from: T, include_from: true}
      - sum:
          - {value: {if_present: CONCEPT//gcs_eye, from: T - 6h}, default: 4}
          - {value: {if_present: CONCEPT//gcs_verbal, from: T - 6h}, default: 5}
          - {value: {if_present: CONCEPT//gcs_motor, from: T - 6h}, default: 6}

  # KDIGO, Kidney Int Suppl 2012;2:1-138.
  creatinine_ratio:
    description: Creatinine over its lowest of the 7 days before
    ratio:
      - value: &creatinine_now {codes: CONCEPT//creatinine, from: T, include_from: true, pick: mean}
      - value: {codes: CONCEPT//creatinine, from: T - 7d, include_from: true, include_to: false, pick: min}
  creatinine_rise:
    description: Creatinine less its lowest of the 48 hours before
    difference:
      - value: *creatinine_now
      - value: {codes: CONCEPT//creatinine, from: T - 48h, include_from: true, include_to: false, pick: min}
  kdigo_creatinine:
    description: The KDIGO stage of a creatinine that is measured at T
    highest:
      - {value: *creatinine_now, times: 0}
      - {score: creatinine_ratio, bands: [{at_least: 3, then: 3}, {at_least: 2, then: 2}, {at_least: 1.5, then: 1}]}
      - &risen {score: creatinine_rise, is: {at_least: 0.2997}}  # KDIGO's 0.3 mg/dL, or its 26.5 umol/L.
      - all_of:
          - {value: *creatinine_now, is: {at_least: 4}}
          - one_of: [*risen, {score: creatinine_ratio, is: {at_least: 1.5}}]
        times: 3
  kdigo_urine:
    description: The KDIGO stage of urine that is charted at T
    # Long gaps between entries, and the stay's first 6 hours, give no stage above 0.
    lowest:
      - all_of:
          - {duration: {from: anchor, to: T}, is: {above: 6}}
          - exists: {if_present: CONCEPT//urine_output, from: T, include_from: true}
          - rate: &six_hours
              <<: &urine {if_present: CONCEPT//urine_output, include_from: true, since: anchor - 6h, per: {score: body_weight}}
              from: T - 6h
              covers_at_least: 6h
              covers_under: 12h
            is: {at_least: -1000}
        times: 3
        default: 0
      - highest:
          - {rate: *six_hours, is: {below: 0.5}}
          - rate: {<<: *urine, from: T - 12h, covers_at_least: 12h}
            bands: [{at_least: 0, at_most: 0, then: 3}, {below: 0.5, then: 2}]
          - {rate: {<<: *urine, from: T - 24h, covers_at_least: 24h}, bands: [{below: 0.3, then: 3}]}
  kdigo_entry:
    description: The KDIGO stage of what is measured or started at T
    highest:
      - score: kdigo_creatinine
      - score: kdigo_urine
      - {exists: {if_present: CONCEPT//dialysis, above: 0, from: T, include_from: true}, times: 3}
  kdigo_stage:
    description: The highest KDIGO stage of kidney injury in the last 24 hours, 0 to 3
    across:
      at: &kidney_entries {codes: CONCEPT//creatinine, if_present: [CONCEPT//urine_output, CONCEPT//dialysis]}
      from: T - 24h
      of: {score: kdigo_entry}

  # SOFA: Vincent et al., Intensive Care Med 1996;22:707-710. Each organ is at its worst of 24 hours.
  oxygenation:
    description: An arterial oxygen tension at T over the inspired share of the last 4 hours, in mmHg
    ratio:
      - value: {if_present: CONCEPT//pao2, from: T, include_from: true, pick: min}
      - value: {if_present: CONCEPT//fio2, from: T - 4h, include_from: true}
    times: 100
  sofa_respiration:
    description: SOFA, breathing
    across:
      at: {if_present: CONCEPT//pao2}
      from: T - 24h
      of:
        highest:
          - {score: oxygenation, bands: [{below: 300, then: 2}, {below: 400, then: 1}]}
          - all_of: [{score: oxygenation, is: {below: 200}}, &ventilated {value: {if_present: CONCEPT//ventilation, op: ">", x: 0}}]
            times: 3
          - {all_of: [{score: oxygenation, is: {below: 100}}, *ventilated], times: 4}
    default: 0
  sofa_coagulation:
    description: SOFA, clotting
    value: {if_present: CONCEPT//platelets, from: T - 24h, pick: min}
    bands: [{below: 20, then: 4}, {below: 50, then: 3}, {below: 100, then: 2}, {below: 150, then: 1}]
    default: 0
  sofa_liver:
    description: SOFA, liver
    value: {if_present: CONCEPT//bilirubin, from: T - 24h, pick: max}
    bands: [{at_least: 12, then: 4}, {at_least: 6, then: 3}, {at_least: 2, then: 2}, {at_least: 1.2, then: 1}]
    default: 0
  sofa_circulation:
    description: SOFA, circulation
    # Of each drug, the highest rate that was set in the 24 hours, and the one that ran when they began.
    highest:
      - across:
          <<: &pressures  # Readings of one moment, as from a line and a cuff, are averaged.
            at: {if_present: CONCEPT//mean_pressure}
            of: {value: {if_present: CONCEPT//mean_pressure, <<: &now {from: T, include_from: true, pick: mean}}}
          from: T - 24h
          pick: min
        is: {below: 70}
      - highest:
          - value: {if_present: CONCEPT//dobutamine, <<: &during {from: T - 24h, pick: max}}
          - value: {if_present: CONCEPT//dobutamine, <<: &before {from: T - 4d, to: T - 24h}}
        bands: [{above: 0, then: 2}]
      - highest:
          - value: {if_present: CONCEPT//dopamine, <<: *during}
          - value: {if_present: CONCEPT//dopamine, <<: *before}
        bands: [{above: 15, then: 4}, {above: 5, then: 3}, {above: 0, then: 2}]
      - highest:
          - value: {if_present: [CONCEPT//norepinephrine, CONCEPT//epinephrine], <<: *during}
          - value: {if_present: CONCEPT//norepinephrine, <<: *before}
          - value: {if_present: CONCEPT//epinephrine, <<: *before}
        bands: [{above: 0.1, then: 4}, {above: 0, then: 3}]
    default: 0
  sofa_brain:
    description: SOFA, consciousness
    across: {at: &coma_entries {if_present: CONCEPT//gcs*}, from: T - 24h, pick: min, of: {score: coma_scale}}
    bands: [{below: 6, then: 4}, {below: 10, then: 3}, {below: 13, then: 2}, {below: 15, then: 1}]
    default: 0
  sofa_kidneys:
    description: SOFA, kidneys
    highest:
      - value: {if_present: CONCEPT//creatinine, from: T - 24h, pick: max}
        bands: [{at_least: 5, then: 4}, {at_least: 3.5, then: 3}, {at_least: 2, then: 2}, {at_least: 1.2, then: 1}]
      - across:
          at: {if_present: CONCEPT//urine_output}
          from: T - 24h
          pick: min
          of:
            rate:
              if_present: CONCEPT//urine_output
              from: T - 23h
              include_from: true
              since: anchor - 6h
              covers_at_least: 22h
              covers_under: 1801min
            times: 24
        bands: [{below: 200, then: 4}, {below: 500, then: 3}]
    default: 0
  sofa:
    description: SOFA score of organ failure in the last 24 hours, 0 to 24
    sum:
      - score: sofa_respiration
      - score: sofa_coagulation
      - score: sofa_liver
      - score: sofa_circulation
      - score: sofa_brain
      - score: sofa_kidneys

  sepsis3:
    description: Whether Sepsis-3 has been met in this stay, 0 or 1
    occurs: sepsis

  # OASIS: Johnson, Kramer and Clifford, Crit Care Med 2013;41:1711-1718. A missing part scores 0.
  oasis_wait:
    description: OASIS, time in hospital before intensive care
    highest:
      - duration: {from: last_hospital_admission, to: anchor, unit: min}
        bands: [{below: 10.2, then: 5}, {below: 297, then: 3}, {below: 1440, then: 0}, {below: 18708, then: 2}]
        else: 1
      # The admission to hospital can be entered after the one to the unit.
      - {duration: {from: anchor, to: next_hospital_admission}, bands: [{below: 12, then: 5}]}
    default: 0
  oasis_age:
    description: OASIS, age
    value: {codes: CONCEPT//age}
    bands: [{below: 24, then: 0}, {at_most: 53, then: 3}, {at_most: 77, then: 6}, {at_most: 89, then: 9}]
    else: 7
    default: 0
  oasis_coma:
    description: OASIS, consciousness
    across:
      <<: &first_day {from: anchor - 6h, include_from: true, to: anchor + 24h}
      at: *coma_entries
      pick: min
      of: {score: coma_scale}
    bands: [{at_most: 7, then: 10}, {at_most: 13, then: 4}, {at_most: 14, then: 3}]
    default: 0
  oasis_pulse:
    description: OASIS, heart rate
    highest:
      - across:
          <<: &pulses {at: {if_present: CONCEPT//heart_rate}, of: {value: {if_present: CONCEPT//heart_rate, above: 0, <<: *now}}, <<: *first_day}
          pick: max
        bands: [{above: 125, then: 6}, {at_least: 107, then: 3}, {at_least: 89, then: 1}]
      - {across: {<<: *pulses, pick: min}, bands: [{below: 33, then: 4}]}
    default: 0
  oasis_pressure:
    description: OASIS, mean arterial pressure
    highest:
      - across: {<<: [*pressures, *first_day], pick: min}
        bands: [{below: 20.65, then: 4}, {below: 51, then: 3}, {below: 61.33, then: 2}]
      - {across: {<<: [*pressures, *first_day], pick: max}, bands: [{above: 143.44, then: 3}]}
    default: 0
  oasis_breathing:
    description: OASIS, breathing rate
    highest:
      - across:
          <<: &breaths
            <<: *first_day
            at: {if_present: CONCEPT//respiratory_rate}
            of: {value: {if_present: CONCEPT//respiratory_rate, above: 0, below: 70, <<: *now}}
          pick: min
        bands: [{below: 6, then: 10}, {below: 13, then: 1}]
      - across: {<<: *breaths, pick: max}
        bands: [{above: 44, then: 9}, {above: 30, then: 6}, {above: 22, then: 1}]
    default: 0
  oasis_temperature:
    description: OASIS, temperature
    # The published limits have two decimals, so that 98.4 °F is 36.89 °C.
    highest:
      - value: {if_present: CONCEPT//temperature, <<: *first_day, pick: max}
        bands: [{above: 39.885, then: 6}, {above: 36.885, then: 2}, {above: 33.215, below: 35.935, then: 4}]
      - value: {if_present: CONCEPT//temperature, <<: *first_day, pick: min}
        bands: [{below: 33.215, then: 3}, {below: 35.935, then: 4}, {below: 36.395, then: 2}]
    default: 0
  oasis_urine:
    description: OASIS, urine
    value: {if_present: CONCEPT//urine_output, <<: *first_day, from: anchor, pick: sum}
    bands: [{below: 671.09, then: 10}, {below: 1427, then: 5}, {at_most: 2544.14, then: 1}, {above: 6896.8, then: 8}]
    default: 0
  oasis_ventilation:
    description: OASIS, ventilation
    highest:
      - value: {if_present: CONCEPT//ventilation, from: anchor, to: anchor + 24h, pick: max}
      - value: {if_present: CONCEPT//ventilation, from: anchor - 7d, to: anchor}
    bands: [{above: 0, then: 9}]
    default: 0
  oasis_surgery:
    description: OASIS, anything but planned surgery
    all_of:
      - exists: {if_present: CONCEPT//elective_admission, <<: *first_day, from: last_hospital_admission}
      - exists: {if_present: CONCEPT//surgical_admission, <<: *first_day, from: last_hospital_admission - 24h}
    bands: [{below: 1, then: 6}]
    default: 6
  oasis:
    description: OASIS severity score of the first day in intensive care
    sum:
      - score: oasis_wait
      - score: oasis_age
      - score: oasis_coma
      - score: oasis_pulse
      - score: oasis_pressure
      - score: oasis_breathing
      - score: oasis_temperature
      - score: oasis_urine
      - score: oasis_ventilation
      - score: oasis_surgery
  oasis_risk:
    description: The risk of death in hospital that OASIS gives
    logistic: {sum: [{score: oasis, times: 0.1275}, -6.1746]}

onsets:
  kidney_injury:
    at: *kidney_entries
    from: anchor - 24h
    to: icu_discharge
    of: {score: kdigo_entry, is: {at_least: 1}}

  # Sepsis-3: Seymour et al., JAMA 2016;315:762-774. It dates from the culture or antibiotic that came first.
  # The antibiotic must be started in the unit.
  sepsis:
    at: {codes: [CONCEPT//culture, CONCEPT//antibiotic]}
    from: anchor - 72h
    to: icu_discharge
    of:
      all_of:
        - one_of:
            - all_of:
                - exists: {codes: CONCEPT//culture, from: T, include_from: true}
                - across: {at: {codes: CONCEPT//antibiotic}, from: T, include_from: true, to: T + 72h, of: {score: in_intensive_care}}
                  is: {at_least: 1}
            - all_of:
                - exists: {codes: CONCEPT//antibiotic, from: T, include_from: true}
                - score: in_intensive_care
                - exists: {codes: CONCEPT//culture, from: T, to: T + 24h}
        - across:
            every: 1h
            from: T - 48h
            include_from: true
            to: T + 24h
            of: {all_of: [score: in_intensive_care, {score: sofa, is: {at_least: 2}}]}
          is: {at_least: 1}

labels:
  death_in_intensive_care:
    question: Will this patient die before leaving intensive care?
    exists: {codes: MEDS_DEATH, from: T, to: icu_discharge}
    follow_up: {until: icu_discharge, death: positive}

  kidney_injury_in_6h:
    question: Will this patient reach KDIGO stage 1 or more in the next 6 hours, while in intensive care?
    occurs: kidney_injury
    by: T + 6h
    follow_up: &to_the_end {until: icu_discharge, death: negative}

  sepsis_in_6h:
    question: Will sepsis, by Sepsis-3, begin in the next 6 hours, while this patient is in intensive care?
    occurs: sepsis
    by: T + 6h
    follow_up: *to_the_end

  next_day_creatinine:
    question: What will this patient's mean creatinine be over the next 24 hours, in mg/dL?
    value: {codes: CONCEPT//creatinine, from: T, to: T + 24h, pick: mean}
    follow_up: {until: T + 24h, death: ignore}

  hours_left_in_intensive_care:
    question: How many more hours will this patient stay in intensive care? Give 168 for a week or more.
    lowest: [duration: {from: T, to: icu_discharge}, 168]
    follow_up: {until: icu_discharge, death: ignore}

  time_to_death_in_intensive_care:
    question: Will this patient die in intensive care?
    time_to: {event: death, competing: icu_discharge, horizon: 7d}
