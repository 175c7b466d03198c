modules:
  core:
    how: Ask for access at FAIRhub, which gives you an address.
    suffix: .csv
    also: [dataset_description.json]
    listings:
      fundus: retinal_photography/manifest.tsv
      autofluorescence: retinal_photography/manifest.tsv
      oct: retinal_oct/manifest.tsv
      octa_enface: retinal_octa/manifest.tsv
      octa_flow: retinal_octa/manifest.tsv
      segmentation: retinal_octa/manifest.tsv
      flio: retinal_flio/manifest.tsv
      ecg: cardiac_ecg/manifest.tsv
      glucose: wearable_blood_glucose/manifest.tsv
      heart_rate: wearable_activity_monitor/manifest.tsv
      oxygen_saturation: wearable_activity_monitor/manifest.tsv
      respiratory_rate: wearable_activity_monitor/manifest.tsv
      physical_activity: wearable_activity_monitor/manifest.tsv
