id: echo-ultrasound-frame-2d
summary: One frame of an echocardiogram.
modality: echo
read_by: deep-encoder
status: deprecated
protocol:
  format: [dicom, image]
  ndim: 2
  dtype: uint8
  planes: 3
