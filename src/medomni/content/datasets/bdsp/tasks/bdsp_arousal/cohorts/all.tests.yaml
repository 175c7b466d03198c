patients:
  - name: 15 an hour
    events:
      - {at: 0h, code: RECORDING_START}
      - {at: 0h, code: AGE, value: 65}
      - {at: 8h, code: RECORDING_END}
      - {at: 8h, code: SLEEP//ahi, value: 40}
      - {at: 8h, code: SLEEP//arousal_index, value: 15}
    labels: {high_arousal_index_15h: 1}
    shown: AGE
    hidden: [SLEEP//arousal_index, SLEEP//ahi]
  - name: fewer, after a worse night
    events:
      - {at: 0h, code: RECORDING_START}
      - {at: 0h, code: AGE, value: 65}
      - {at: 8h, code: RECORDING_END}
      - {at: 8h, code: SLEEP//arousal_index, value: 14.9}
      - {at: -300d, code: RECORDING_END, visit: 2}
      - {at: -300d, code: SLEEP//arousal_index, value: 50, visit: 2}
    labels: {high_arousal_index_15h: 0}
  - name: no scored sleep
    events:
      - {at: 0h, code: RECORDING_START}
      - {at: 0h, code: AGE, value: 65}
      - {at: 8h, code: RECORDING_END}
    excluded_by: is observed
