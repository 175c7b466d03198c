id: retinal-heightmap-surfaces-f32
summary: Depth of each segmented retinal surface, by B-scan and column.
modality: oct
read_by: rule-extractor
status: supplied
protocol:
  format: dicom
  ndim: 3
  dtype: float32
  planes: 1
  frames: [2, 9, 10, 11]
