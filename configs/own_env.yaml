# For --env FILE.py:Class. The trainers' own `Settings` have these values too.

collect: {games: 120, slips: 0.0}
policy: {scoring: sum, minor: ["open ", "close "], back: "", retry: "", here: ""}
bc: {repeats: 1, thinned: 0.0, round_games: 30, round_lr: 1.0e-3}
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
