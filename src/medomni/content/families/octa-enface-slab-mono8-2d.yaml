id: octa-enface-slab-mono8-2d
summary: OCT angiogram of one retinal slab, seen from the front.
modality: octa
read_by: rule-extractor
status: supplied
protocol:
  format: dicom
  ndim: 2
  dtype: uint8
  planes: 1
