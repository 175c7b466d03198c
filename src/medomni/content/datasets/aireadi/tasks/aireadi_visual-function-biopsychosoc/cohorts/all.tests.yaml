patients:
  - name: just a yes
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//viaodplog, value: 79}
      - {at: 0h, code: OMOP//viaosplog, value: 79}
      - {at: 0h, code: OMOP//viaodmlog, value: 69}
      - {at: 0h, code: OMOP//viaosmlog, value: 69}
      - {at: 0h, code: OMOP//viaodsph, value: -2.25}
      - {at: 0h, code: OMOP//viaossph, value: -2.25}
      - {at: 0h, code: OMOP//viaodcyl, value: 1.25}
      - {at: 0h, code: OMOP//viaoscyl, value: 1.25}
      - {at: 0h, code: OMOP//viaodpscore, value: 1}
      - {at: 0h, code: OMOP//viaosmscore, value: 1}
      - {at: 0h, code: OMOP//cestl, value: 1}
    labels:
      photopic_va_reduced_od: 1
      photopic_va_reduced_os: 1
      mesopic_va_reduced_od: 1
      mesopic_va_reduced_os: 1
      autorefraction_sphere_od: -2.25
      autorefraction_sphere_os: -2.25
      autorefraction_cylinder_od: 1.25
      autorefraction_cylinder_os: 1.25
    shown: OMOP//cestl
    hidden: [OMOP//viaodplog, OMOP//viaodpscore, OMOP//viaosmscore]
  - name: a no, and a yes only after T
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//viaodplog, value: 80}
      - {at: 0h, code: OMOP//viaosplog, value: 80}
      - {at: 0h, code: OMOP//viaodmlog, value: 70}
      - {at: 0h, code: OMOP//viaosmlog, value: 70}
      - {at: 0h, code: OMOP//viaodsph, value: 0.5}
      - {at: 0h, code: OMOP//viaossph, value: 0.5}
      - {at: 0h, code: OMOP//viaodcyl, value: 0}
      - {at: 0h, code: OMOP//viaoscyl, value: 0}
      - {at: 30d, code: OMOP//viaodplog, value: 79}
    labels:
      photopic_va_reduced_od: 0
      photopic_va_reduced_os: 0
      mesopic_va_reduced_od: 0
      mesopic_va_reduced_os: 0
      autorefraction_sphere_od: 0.5
      autorefraction_sphere_os: 0.5
      autorefraction_cylinder_od: 0
      autorefraction_cylinder_os: 0
  - name: a code for no answer
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//viaodplog, value: 777}
    excluded_by: photopic_va_reduced_od is observed
