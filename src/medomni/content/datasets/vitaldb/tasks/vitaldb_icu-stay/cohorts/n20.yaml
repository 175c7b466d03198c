version: "2.0"
anchor: {event: ANAESTHESIA_END}
converts: ecg-monitor-3to5lead-250hz-continuous
select: {n: 20, seed: 7}
