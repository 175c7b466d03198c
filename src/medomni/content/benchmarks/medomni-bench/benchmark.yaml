name: medomni-bench
version: "1.0"
owner: MedOmni
license: CC-BY-4.0
accepts: [agent, model]
