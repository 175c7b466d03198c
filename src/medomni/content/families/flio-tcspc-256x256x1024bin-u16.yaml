id: flio-tcspc-256x256x1024bin-u16
summary: Fluorescence lifetime image of the retina in one spectral band, as photon counts in bins of 12.5 ps.
modality: flio
read_by: rule-extractor
status: supplied
protocol:
  format: dicom
  ndim: 3
  dtype: uint16
  planes: 1
  frames: 1024
