# `make demo`: every stage, as small as it can be. Too little data to learn much.
alfworld: {games: generated, max_steps: 16}
collect: {games: 6}
ppo: {updates: 1, episodes: 3, epochs: 1}
