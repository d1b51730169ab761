# What a run folder or an adapter means by the things that it doesn't say. These are not defaults, and never change.

# A key that shapes a stage's output gets a line here when it is added: the value that does what was done without it.
settings:
  r2r.sides: false
  r2r.held_back: 0
  r2r.instructions: true
  vlm.tiles: 1
  dqa.landmarks: 0
  dqa.answers: text
  dqa.threshold: 0.0
  dqa.where_prompt: ""
  policy.scoring: sum
  policy.travel: "go to "
  policy.minor: ["open ", "close "]
  policy.back: ""
  policy.past: "Scene: {scene}\nAction: {action}\n"
  policy.view: ""
  bc.transcripts: false
  ppo.plays: 1
  ppo.max_steps: 0
  ppo.temperature: 1.0
  ppo.advantage: critic
  ppo.warmup: 0
  ppo.certain: 1.0
  ppo.kl_weight: 0.0
  ppo.value_moves_policy: true
  ppo.validation_games: 0
  ppo.validate_every: 0
  stream.taught: null
  stream.ground: false
  quest.one_moment: false

# For a stage whose entry in run.json has no `outputs`.
outputs:
  collect: [demos.jsonl, described.jsonl, scenes.jsonl, bc, round*.jsonl, ppo]
  perceive: [described.jsonl, scenes.jsonl, bc, round*.jsonl, ppo]
  dqa: [scenes.jsonl, bc, round*.jsonl, ppo]
  bc: [bc, round*.jsonl, ppo]
  ppo: [ppo]
  evaluate: [metrics.json]
  quest: [quest.jsonl, trajectories.jsonl, metrics.json]
  eqa: [metrics.json]
