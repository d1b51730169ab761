# --preset demo: every stage, as small as it can be. Too little data to learn much.
alfworld: {games: generated, max_steps: 16}
collect: {games: 3}
ppo: {updates: 1, episodes: 2, epochs: 1, validation_games: 0}
