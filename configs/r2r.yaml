# For --env r2r.

collect: {games: 4000, slips: 0.0}
policy:               # one growing transcript
  memory: false
  history: 30
  max_tokens: 1024
  prompt: "Goal: {goal}\n{history}{scene}"
  past: "{scene} {action}\n"
  view: "{name} {scene}"
  scoring: initials
  minor: ["open ", "close "]
  back: ""
  retry: ""
  here: ""
bc: {batch: 2, repeats: 1, thinned: 0.0, transcripts: true}
ppo:
  updates: 24
  max_steps: 0
  temperature: 1.0
  gamma: 0.95
  minibatch: 16
  anneal: false
  entropy_weight: 0.01
  target_kl: 0.1
  validate_every: 8
dqa: {landmarks: 2}
