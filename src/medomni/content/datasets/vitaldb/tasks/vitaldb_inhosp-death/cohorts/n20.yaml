version: "1.0"
anchor: {event: SURGERY_END}
converts: abp-waveform-125hz-mmhg
select: {n: 20, seed: 7}
