kind: agent
name: fever-reader
route: local
settings:
  scaffold: command
  command: [python, -I, -S, /agent/agent.py]
  mount: .
