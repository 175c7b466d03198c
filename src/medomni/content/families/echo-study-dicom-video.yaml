id: echo-study-dicom-video
summary: A whole echocardiogram study.
modality: echo
read_by: deep-encoder
status: deprecated
protocol:
  format: [json-manifest, dicom]
  ndim: 4
