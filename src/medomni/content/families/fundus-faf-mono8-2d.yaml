id: fundus-faf-mono8-2d
summary: Autofluorescence image of the retina.
modality: fundus
read_by: deep-encoder
status: supplied
protocol:
  format: dicom
  ndim: 2
  dtype: uint8
  planes: 1
