# For --env FILE.py:Class. The trainers' own `Settings` have these values too.

collect: {slips: 0.0}
policy: {scoring: sum, back: "", retry: "", here: ""}
bc: {epochs: 1, repeats: 1, thinned: 0.0}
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
