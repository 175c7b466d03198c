code: medomni.perception.encoders.retina:layer_thickness
families:
  retinal-heightmap-surfaces-f32:
modality: oct
summary: Mean thickness of the retina and of each layer between segmented surfaces, over the scan and in three rings.
authors: MedOmni contributors
intended_use: Finding a thin or swollen retina or layer, from the device's own segmentation.
limits:
  - It is only as good as that segmentation. Points that are missing, at depth 0 or crossed are left out.
  - Layers are named by the numbers of their surfaces, since devices differ. `total` spans the first to the last by depth.
  - Depths are scaled by the file's real-world value mapping. Without one, or `depth_um`, they stay in pixels.
  - The rings are centred on the scan, not on a detected fovea. They are the ETDRS rings only on a 6 mm macular scan.
outputs:
  kind: labels
  labels:
    thickness: Over the whole scan.
    thickness_centre: In the central disc, a sixth of the scan wide.
    thickness_inner: In the ring out to half of the scan's width.
    thickness_outer: In the ring out to the scan's edge.
options:
  depth_um: {type: number, min: 0.1, max: 100, description: "Micrometres to one pixel of depth, in place of the file's."}
reliability:
  status: unmeasured
  evidence: Tested on generated surfaces of known thickness, and on no device's output.
license: Apache-2.0
