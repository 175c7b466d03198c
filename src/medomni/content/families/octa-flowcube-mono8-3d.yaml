id: octa-flowcube-mono8-3d
summary: OCT angiography volume of flow decorrelation.
modality: octa
read_by: rule-extractor
status: supplied
protocol:
  format: dicom
  ndim: 3
  dtype: uint8
  planes: 1
