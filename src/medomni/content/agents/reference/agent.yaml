kind: agent
name: reference
route: local
settings:
  scaffold: command
  command: [python, -I, -S, /agent/agent.py]
  mount: .
