version: "1.0"
anchor: {event: ICU_ADMISSION, plus: 48h}
select: {n: all, sample: 200, seed: 7}
split: {by: set, train: a, test: c}
attributes:
  set: {codes: SET//*}
  unit: {codes: ICU_TYPE//*}
