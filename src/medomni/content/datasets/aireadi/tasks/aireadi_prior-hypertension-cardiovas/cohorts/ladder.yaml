version: "2.0"
anchor: {event: VISIT, plus: 14d}  # When home monitoring has ended.
converts:
  - wearable-hr-1min-bpm
  - wearable-resprate-1min-brpm
  - wearable-spo2-1min-pct
  - numeric-observation
  - ecg-12lead-500hz-mv
  - cgm-5min-mgdl
  - fundus-photography-2d
  - fundus-faf-mono8-2d
  - oct-volume-raster-mono8-3d
  - oct-bscanset-radial24-circle3-mono8
  - octa-enface-slab-mono8-2d
  - octa-flowcube-mono8-3d
  - retinal-heightmap-surfaces-f32
  - flio-tcspc-256x256x1024bin-u16
ladder:
  r1: {}
  r2:
    families: [wearable-hr-1min-bpm, wearable-resprate-1min-brpm, wearable-spo2-1min-pct, numeric-observation]
  r3:
    families: ecg-12lead-500hz-mv
  r4:
    families: cgm-5min-mgdl
  r5:
    families:
      - fundus-photography-2d
      - fundus-faf-mono8-2d
      - oct-volume-raster-mono8-3d
      - oct-bscanset-radial24-circle3-mono8
      - octa-enface-slab-mono8-2d
      - octa-flowcube-mono8-3d
      - retinal-heightmap-surfaces-f32
      - flio-tcspc-256x256x1024bin-u16
  r6:
    codes: [AGE, VISIT]
    if_present:
      - GENDER//*
      - OMOP//*_vsorres
      - OMOP//import_*
      - OMOP//dietscore
      - OMOP//susmk*
      - OMOP//years_of_education
      - OMOP//ces*
      - OMOP//mhoccur_*
      - OMOP//mhterm_*
      - OMOP//cmtrt_*
select: {n: 20, seed: 7}
