# After a change: medomni studio diagrams docs/assets/diagrams.yaml --out docs/assets/
diagrams:
  pipeline:
    title: From your copy to a report
    boxes:
      copy: {label: Your copy, detail: "as downloaded, and never changed", column: 0, row: 0}
      events: {label: Event table, detail: "MEDS, timed by when each fact became known", column: 1, row: 0, colour: blue}
      cohort: {label: Cohort, detail: anchors and labels, column: 2, row: 0, colour: green}
      built: {label: Built task, detail: "evidence known by T, less the guards", column: 3, row: 0, colour: green}
      report: {label: Report, detail: "tables, figures and the audit", column: 0, row: 1, colour: green}
      results: {label: Results, detail: scores with 95% intervals, column: 1, row: 1, colour: orange}
      predictions: {label: Predictions, detail: one record for each atom and target, column: 2, row: 1, colour: orange}
      intelligence: {label: Agent or model, detail: on the same patients, column: 3, row: 1, colour: orange}
    arrows:
      - {from: copy, to: events, label: load}
      - {from: events, to: cohort, label: plan}
      - {from: cohort, to: built, label: cut}
      - {from: built, to: intelligence, label: run}
      - {from: intelligence, to: predictions}
      - {from: predictions, to: results, label: score}
      - {from: results, to: report}
  projects:
    title: The four projects, and what each may import
    boxes:
      studio: {label: Studio, detail: "surveys, proposes, builds, audits and reports", column: 0, row: 0, columns: 3, colour: green}
      bench: {label: Bench, detail: "runs agents and models, and scores them", column: 0, row: 1, colour: orange}
      perception: {label: Perception, detail: serves the encoders, column: 2, row: 1, colour: purple}
      core: {label: Core, detail: "contracts, loader, timeline kernel, families, workspace, plug-ins", column: 0, row: 2, columns: 3, colour: blue}
    arrows:
      - {from: studio, to: bench, label: imports}
      - {from: studio, to: perception, label: imports}
      - {from: bench, to: core, label: imports}
      - {from: perception, to: core, label: imports}
      - {from: bench, to: perception, label: "the Gateway API, on a socket", dashed: true}
  sandbox:
    title: What an agent can reach
    frames:
      - {label: "Sandbox, no network", column: 0, row: 0, rows: 3, colour: orange}
    boxes:
      evidence: {label: One atom, detail: "instruction, events and files, read-only", column: 0, row: 0, colour: green}
      agent: {label: Agent, detail: "has a shell and Python, and writes predictions.csv", column: 0, row: 1, rows: 2, colour: orange}
      model-door: {label: Model door, detail: "holds the key, counts cost, keeps limits", column: 1, row: 1, colour: orange}
      provider: {label: Language model, detail: "local, or in the cloud if the policy allows", column: 2, row: 1}
      encoder-door: {label: Encoder door, detail: only this atom's files, column: 1, row: 2, colour: orange}
      gateway: {label: Gateway, detail: runs the encoders, column: 2, row: 2, colour: purple}
    arrows:
      - {from: evidence, to: agent}
      - {from: agent, to: model-door}
      - {from: agent, to: encoder-door}
      - {from: model-door, to: provider}
      - {from: encoder-door, to: gateway}
