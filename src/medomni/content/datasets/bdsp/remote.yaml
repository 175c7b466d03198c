modules:
  core:
    how: Sign the data use agreement at bdsp.io, which gives you an address.
    tables:
      nights:
        source: PSG/psg-metadata/I0006_psg_metadata_2025-07-09.csv
        path: _index/psg-metadata/I0006_psg_metadata_2025-07-09.csv
      demographics:
        source: EHR/I0006-EHR/data_Structured/Parquet/Parquet/bdsp_i0006_demographics/
        path: _index/ehr_labels/demographics/
      diagnosis:
        source: EHR/I0006-EHR/data_Structured/Parquet/Parquet/bdsp_i0006_diagnosis/
        path: _index/ehr_labels/diagnosis/
    files:
      recordings:
        <<: &latest_night {rows: nights, latest: startdatetime}
        source: PSG/bids/I0006/sourcedata/{bidsfolder}/ses-{sessionid}/{bidsfolder}_ses-{sessionid}.h5
        path: PSG/bids/I0006/{bidsfolder}/ses-{sessionid}/eeg/{bidsfolder}_ses-{sessionid}.h5
      stages:
        <<: *latest_night
        source: PSG/bids/I0006/primary/{bidsfolder}/ses-{sessionid}/psg/{bidsfolder}_ses-{sessionid}_task-psg_sleepstage.csv
        path: PSG/bids/I0006/{bidsfolder}/ses-{sessionid}/eeg/{bidsfolder}_ses-{sessionid}_scores.csv
      annotations:
        <<: *latest_night
        source: PSG/bids/I0006/primary/{bidsfolder}/ses-{sessionid}/psg/{bidsfolder}_ses-{sessionid}_task-psg_eventannotations.csv
        path: PSG/bids/I0006/{bidsfolder}/ses-{sessionid}/eeg/{bidsfolder}_ses-{sessionid}_events.csv
