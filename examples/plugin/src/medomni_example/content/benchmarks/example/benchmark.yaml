name: example
version: "1.0"
owner: MedOmni contributors
license: Apache-2.0
accepts: [agent]
