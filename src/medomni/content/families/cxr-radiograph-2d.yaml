id: cxr-radiograph-2d
summary: Frontal chest radiograph.
modality: xray
read_by: deep-encoder
status: supplied
protocol:
  format: image
  ndim: 2
  dtype: uint8
  planes: 1
