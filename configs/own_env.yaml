# For --env FILE.py:Class. The trainers' own `Settings` have these values too.

collect: {games: 120, slips: 0.0}
policy: {scoring: sum, minor: ["open ", "close "], back: "", retry: "", here: ""}
bc: {repeats: 1, thinned: 0.0, round_games: 30, round_lr: 1.0e-3}
ppo: {max_steps: 0, enough: 128, kl_weight: 0.3}
