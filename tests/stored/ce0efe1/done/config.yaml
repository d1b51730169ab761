# Each stage updates this file, until you edit it. e05f7bf8fc6c
env: support.py:Doors
env_args: {}
seed: 0
data_seed: 0
device: cpu
batch: 16
cache: auto
tensorboard: false
perception: blind
alfworld:
  games: auto
  view: pictures
  candidates: open
  max_steps: 50
  expert: orderly
  skip_idle: true
  thor_build: null
  thor_size: 300
  thor_timeout: 120.0
r2r:
  data: null
  views: auto
  max_steps: 30
  skyboxes: null
  turn: 45
  fov: 90.0
  size: 512
  sides: false
  held_back: 0
  instructions: true
vlm:
  name: models/vlm
  dtype: auto
  url: null
  tiles: 1
  key_env: PRISM_API_KEY
reasoner:
  name: models/llm
  dtype: auto
  url: null
  key_env: PRISM_API_KEY
policy:
  name: models/llm
  dtype: float32
  batch: 1
  lora_rank: 1
  history: 2
  memory: true
  checkpointing: false
  lora_alpha: 16
  lora_targets:
  - q_proj
  scoring: sum
  prompt: 'Goal: {goal}

    {history}Scene: {scene}

    Action:'
  past: 'Scene: {scene}

    Action: {action}

    '
  view: ''
  max_tokens: 384
  done: 4
  travel: 'go to '
  minor:
  - 'open '
  - 'close '
  back: ''
collect:
  games: 4
bc:
  epochs: 1
  batch: 1
  lr: 0.0015
  rounds: 0
  schedule: one_cycle
  normalise: true
  repeats: 1
  last_repeats: 1
  transcripts: false
  max_grad_norm: 1.0
  round_games: 30
  round_mistakes: 3
  round_lr: 0.001
  save_every: 4
ppo:
  init: done/bc
  updates: 4
  episodes: 8
  plays: 4
  advantage: state
  gamma: 0.95
  epochs: 1
  minibatch: 16
  lr: 0.01
  clip: 0.2
  entropy_weight: 0.01
  kl_weight: 0.0
  validation_games: 32
  validate_every: 8
  max_steps: 0
  temperature: 1.0
  warmup: 2
  anneal: false
  target_kl: 0.1
  max_grad_norm: 0.5
  certain: 0.95
  keep: last
  gae_lambda: 0.95
  value_lr: 0.01
  value_weight: 0.5
  value_warmup: 1
  value_moves_policy: false
  subgoal_reward: 0.0
  failure_cost: 0.0
  repeat_cost: 0.0
  centre: true
  min_advantage: 0.0
describe:
  prompt: Name every object shown.
  tokens: 48
  drop_repeats: true
  goal_prompt: 'Your goal: {goal}. Name every object shown, and those that matter
    for the goal first.'
questions:
  file: null
  fixed:
  - Do you see a door?
  - Do you see stairs?
  - What kind of room is this?
dqa:
  landmarks: 0
  ask_system: Ask one question, about the first noun in the goal.
  ask_prompt: '(Seen: {description})

    Goal: {goal}

    Ask about its first noun.'
  ask_examples:
  - description: Shelf, kettle, spoon, vase
    goal: put a clean ladle in drawer
    reply: Do you see a ladle?
  - description: The image shows a red square and a chair
    goal: examine the statue with the floorlamp
    reply: Do you see a statue?
  - description: Sofa, newspaper, pillow
    goal: find two watch and put them in sofa
    reply: Do you see a watch?
  - description: Open fridge, fork, pan
    goal: heat some egg and put it in garbagecan
    reply: Do you see an egg?
  - description: Desk, box, pen
    goal: look at cd under the desklamp
    reply: Do you see a cd?
  - description: Room
    goal: put two saltshaker in cabinet
    reply: Do you see a saltshaker?
  - description: Sinkbasin, cup
    goal: put a hot potato in diningtable
    reply: Do you see a potato?
  - description: Bed, desklamp
    goal: look at tennisracket under the desklamp
    reply: Do you see a tennisracket?
  - description: Closed cabinet
    goal: put a cool winebottle in cabinet
    reply: Do you see a winebottle?
  - description: Coffee table, laptop
    goal: put some vase on coffeetable
    reply: Do you see a vase?
  ask_tokens: 18
  max_questions: 3
  answer_prompt: '{question}'
  answer_tokens: 1
  answers: text
  threshold: 0.0
  where_prompt: ''
  merge: llm
  merge_system: Repeat each answer, then all that was seen.
  merge_prompt: '(Seen: {description})

    {qa}'
  merge_examples:
  - description: Safe, Box
    qa: 'Do you see a statue? No

      Do you see a floorlamp? Yes'
    reply: 'Statue: no. Floorlamp: yes. Seen: safe, box.'
  - description: Shelf, kettle, spoon, vase
    qa: Do you see a ladle? Yes
    reply: 'Ladle: yes. Seen: shelf, kettle, spoon, vase.'
  - description: The image shows a sofa and a newspaper
    qa: Do you see a watch? No
    reply: 'Watch: no. Seen: sofa, newspaper.'
  - description: ''
    qa: Do you see a cd? Yes
    reply: 'Cd: yes. Seen: nothing.'
  - description: Room
    qa: Do you see a soapbottle? No
    reply: 'Soapbottle: no. Seen: room.'
  - description: 1, 2, 3, html, A, B, C
    qa: Do you see an egg? No
    reply: 'Egg: no. Seen: nothing.'
  - description: Dresser, key chain, tissuebox, pen
    qa: Do you see a tissuebox? Yes
    reply: 'Tissuebox: yes. Seen: dresser, key chain, tissuebox, pen.'
  merge_tokens: 44
served:
  concurrency: 8
  timeout: 120.0
  retries: 3
  thinking: 4096
eval:
  allow_mismatch: false
coder:
  name: HuggingFaceTB/SmolLM2-1.7B-Instruct
  dtype: auto
  url: null
  key_env: PRISM_API_KEY
stream:
  taught: pretrained/coder
  system: 'You answer questions about a robot''s past by writing one short Python
    function with this API.


    {api}'
  prompt: '{question}'
  repair_prompt: 'This attempt failed ({error})

    {program}

    Write a corrected one.'
  tokens: 112
  examples: 3
  repairs: 1
  reuse: true
  ground: true
  embedder: sentence-transformers/all-MiniLM-L6-v2
sandbox:
  seconds: 5.0
  megabytes: 256
  output: 100000
  looks: 20
quest:
  steps: 120
  each: 3
  one_moment: false
baselines:
  frames: 30
  video_frames: 9
  text_prompt: 'You are a household robot, and this is what you saw and did.

    {history}


    {question} Answer only with {form}.'
  video_prompt: These are a robot's views in order, and the last is the present. {question}
    Answer with {form}.
  tokens: 64
eqa:
  wording: question
  own_examples: true
  sample: 0
