code: medomni.perception.encoders.signals.waveform:waveform
window: true
families:
  ecg-12lead-500hz-mv:
modality: ecg
summary: >-
  A resting 12-lead ECG as one vector for models to learn from: each lead's typical beat and amplitudes, axes,
  intervals, rhythm and atrial activity. To read the measurements, use intervals.
authors: MedOmni contributors
intended_use: The input of a trained model or encoder. For research, not for care.
limits:
  - It needs all twelve leads, at 100 Hz or more, and uses nothing above 45 Hz. A noisy lead is not noticed.
  - Only the commonest beat shape is described. An interval that could not be measured is 0.
  - The components have different units, so scale them for any model but trees.
outputs:
  kind: embedding
  dim: 585
license: Apache-2.0
