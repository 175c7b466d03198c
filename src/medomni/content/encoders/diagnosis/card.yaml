code: medomni.perception.encoders.trained:encode
data: trees.json.gz
builds_on: waveform
window: true
families:
  ecg-12lead-500hz-mv:
modality: ecg
summary: >-
  Diagnoses a resting 12-lead ECG: probabilities of a normal ECG, myocardial infarction, ST/T change,
  conduction disturbance, hypertrophy and atrial fibrillation.
authors: MedOmni contributors
intended_use: A reading of about 10 s of all twelve leads, at 100 Hz or more. For research, not for care.
limits:
  - >-
    It learned from 1,731 ECGs of one German collection. Elsewhere its probabilities may rank patients
    well and still be too high or too low.
  - >-
    Only atrial_fibrillation was measured outside PTB-XL. Flutter can pass for it. The other five labels say
    little of rate or rhythm.
  - A flat lead gives no result. A noisy lead, or two that are swapped, is not noticed.
  - It saw few paced ECGs and few children, and does not tell an acute infarction from an old one.
outputs:
  kind: labels
  scale: probability
  labels:
    normal: A normal ECG.
    myocardial_infarction: Myocardial infarction, old or new, or subendocardial injury.
    st_t_change: A change of the ST segment or T wave, such as ischaemia or a long QT.
    conduction_disturbance: A conduction disturbance, such as a bundle branch, fascicular or AV block.
    hypertrophy: Hypertrophy or enlargement of a ventricle or atrium.
    atrial_fibrillation: Atrial fibrillation.
reliability:
  status: measured
  evidence: >-
    AUC on held-out persons, with its 95% interval. ptb-xl_diagnosis@fold10, 252 anchors, 0 not measurable:
    normal 0.915 (0.875 to 0.947); myocardial_infarction 0.922 (0.879 to 0.952); st_t_change 0.931 (0.899 to
    0.958); conduction_disturbance 0.914 (0.830 to 0.966); hypertrophy 0.890 (0.785 to 0.954).
    ptb-xl_rhythm@fold10, 255 anchors, 0 not measurable: atrial_fibrillation has too few of one class to be
    measured. chapman_rhythm@external, 400 anchors, 0 not measurable: atrial_fibrillation 0.983 (0.967 to
    0.993).
trained_on:
  dataset: ptb-xl
  description: >-
    The 1,611 persons of folds 1 to 9 among the first 1,987 records, at 100 Hz, with the labels of version 1.0.1.
  persons: training-persons.txt
non_training: Fold 10 of PTB-XL, and Chapman. The method was chosen by cross-validation within folds 1 to 9.
license: >-
  CC-BY-4.0, as it is made from PTB-XL: Wagner P et al., Sci Data 7:154 (2020), on PhysioNet: Goldberger AL et
  al., Circulation 101(23):e215-e220 (2000).
source: {url: "https://physionet.org/content/ptb-xl/"}
