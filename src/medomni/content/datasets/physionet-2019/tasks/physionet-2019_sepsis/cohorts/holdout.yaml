version: "1.0"
anchor: {event: HOUR, pick: all}
select: {n: all, sample: 200, seed: 7, one_per_person: false}
split: {held_out: 0.2}
attributes:
  site: {codes: SITE//*}
  unit: {if_present: ICU_TYPE//*}
