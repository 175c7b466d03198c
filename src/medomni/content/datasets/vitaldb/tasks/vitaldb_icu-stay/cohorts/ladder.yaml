version: "2.0"
anchor: {event: ANAESTHESIA_END}
converts: [abp-waveform-125hz-mmhg, ecg-monitor-3to5lead-250hz-continuous]
ladder:
  r1: {}
  r2: {codes: [AGE, GENDER//*, CASE//bmi]}
  r3: {codes: [CASE//asa, CASE//preop_*]}
  r4: {codes: "*"}
  r5: {families: ecg-monitor-3to5lead-250hz-continuous}
  r6: {families: abp-waveform-125hz-mmhg}
select: {n: 20, seed: 7}
