id: oct-volume-raster-mono8-3d
summary: Retinal OCT volume of evenly spaced parallel B-scans.
modality: oct
read_by: deep-encoder
status: supplied
protocol:
  format: dicom
  ndim: 3
  dtype: uint8
  planes: 1
