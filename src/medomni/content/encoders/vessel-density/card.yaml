code: medomni.perception.encoders.retina:vessel_density
families:
  octa-enface-slab-mono8-2d:
  octa-flowcube-mono8-3d:
    limits: The cube is projected along its depth by the maximum, so all plexuses and the choroid are mixed.
modality: octa
summary: The share of an OCT angiogram that shows flow, over the scan and in three rings.
authors: MedOmni contributors
intended_use: Finding capillary loss, by comparing scans of one slab from one device.
limits:
  - Flow is whatever is above Otsu's threshold. The value will differ from the device's own, which uses another.
  - Large vessels count too. Shadows lower the value, and motion lines raise it.
  - The rings are centred on the scan, not on a detected fovea. They are the ETDRS rings only on a 6 mm macular scan.
outputs:
  kind: labels
  labels:
    vessel_density: Over the whole scan.
    vessel_density_centre: In the central disc, a sixth of the scan wide.
    vessel_density_inner: In the ring out to half of the scan's width.
    vessel_density_outer: In the ring out to the scan's edge.
reliability:
  status: unmeasured
  evidence: Tested on generated vessels of known area, and on no device's output.
license: Apache-2.0
