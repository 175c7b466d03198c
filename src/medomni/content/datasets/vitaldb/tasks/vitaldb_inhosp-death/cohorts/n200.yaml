version: "2.0"
anchor: {event: ANAESTHESIA_END}
converts: abp-waveform-125hz-mmhg
select: {n: 200, seed: 7}
