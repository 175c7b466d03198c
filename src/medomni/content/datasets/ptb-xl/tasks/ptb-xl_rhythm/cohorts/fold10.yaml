version: "1.0"
anchor: {event: ECG_END}
converts: ecg-12lead-500hz-mv
select: {n: all, sample: 200, seed: 7, one_per_person: false}
split: {by: strat_fold, test: 10, tuning: 9}
attributes:
  strat_fold: {codes: FOLD//*}
