id: oct-bscanset-radial24-circle3-mono8
summary: OCT of the optic nerve head, in 24 radial and 3 circular B-scans.
modality: oct
read_by: deep-encoder
status: supplied
protocol:
  format: dicom
  ndim: 3
  dtype: uint8
  planes: 1
  frames: 27
