id: fundus-photography-2d
summary: Colour or infrared photograph of the retina.
modality: fundus
read_by: deep-encoder
status: supplied
protocol:
  format: dicom
  ndim: 2
  dtype: uint8
  planes: [3, 1]
