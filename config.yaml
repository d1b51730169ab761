# Every value here is the one that train_bc.py, train_ppo.py and evaluate.py use on ALFWorld. Edit it, or lay over it:
# another environment's file in configs/, a --preset, a --config FILE, and key=value (bc.lr=1e-4), in that order.
# --show-config prints the result. What was tuned for one model, such as its prompts, is in configs/models.yaml.

env: alfworld           # or r2r, or FILE.py:Class; set by --env
env_args: {}            # keyword arguments of your own environment class
seed: 0                 # training, the random agent, and sampled actions
data_seed: 0            # which games are played, and the expert's choices
device: auto            # auto | cuda | mps | cpu
batch: 16               # prompts that a frozen model answers at once, and games played at once
cache: auto             # a folder for local models' replies, shared by all runs: auto is ~/.cache/prism, null keeps none
tensorboard: false      # also log training to <run>/tensorboard (needs the `tensorboard` extra)
perception: dqa         # dqa | raw (the description alone) | blind (nothing) | oracle (the simulator's text), and the
                        # ablations of docs/method.md: goal_aware | oracle_questions | oracle_qa | fixed_questions | pixels

# The environments

alfworld:
  games: auto           # official | generated | auto (official if $ALFWORLD_DATA holds them)
  view: pictures        # pictures (to be recognised) | sketch (labelled icons) | thor (see docs/environments.md)
  candidates: wide      # wide (gives nothing away) | open (`take` only for the goal's object) | admissible (the engine's)
  goals: template       # template | human (one that a person wrote for the game) | every_human (a game for each of those)
  order: ""             # your own words in place of the goal, for one game (--limit 1). What wins it stays the same
  train_human: 0.65     # the share of official training games that have a person's goal all the same,
  train_admissible: 0.2 # and the share of training games that offer the engine's list
  max_steps: 50
  expert: orderly       # orderly (ours: it searches in one fixed order) | stock (alfworld's, mended)
  skip_idle: true       # the stock expert doesn't close what it has opened
  thor_build: null      # the Unity executable; null is where ai2thor downloads it
  thor_size: 300        # pixels a side
  thor_timeout: 120.0   # seconds of silence after which Unity is restarted, and its game lost
r2r:
  data: null            # a folder (docs/environments.md) | generated | null ($R2R_DATA if it is set, else generated)
  skyboxes: null        # the folder of Matterport's scans; null is v1/scans in the data
  views: auto           # skybox | captions (NavGPT's, so DQA is off) | auto (skybox if the scans are there)
  hops: true            # the views are the open ways of eight, and an action turns and moves; false: the paper's four actions
  sides: true           # with those, show the open sides of four, in place of the paper's three views
  turn: 45              # degrees; the captions are 45 apart
  fov: 90.0             # degrees across a view; Move Forward goes to a neighbour within it
  size: 512             # pixels a side
  max_steps: 30
  held_back: 10         # training houses that leave `train`, and make the split `held_back`
  instructions: true    # false is a control: every instruction is "Walk."
collect:
  games: 360            # played by the expert, spread over task types; null plays them all
  slips: 0.2            # the share of steps at which it does something else, and then shows how to go on

# Perception

vlm:
  name: HuggingFaceTB/SmolVLM-500M-Instruct   # a Hugging Face id or a folder; with `url`, the server's name for it
  dtype: auto           # auto (the fastest here) | float32 | bfloat16 | 4bit (needs the `4bit` extra)
  tiles: 1              # a side. With more, the VLM also sees the frame in parts, at 1 + tiles^2 times the cost
  url: null             # an OpenAI-compatible server, such as http://localhost:8000/v1
  key_env: PRISM_API_KEY   # the environment variable that holds that server's key
reasoner:
  name: pretrained/asker   # a small model that was taught to ask about what a goal needs, and to merge
  dtype: auto
  url: null
  key_env: PRISM_API_KEY
served:
  concurrency: 8        # requests in flight
  timeout: 120.0        # seconds for one request
  retries: 3
  thinking: 4096        # further tokens for a model that spends all its own on thoughts
describe:
  prompt: Name the things in this room, in a few words.
  tokens: 32
  stop_loops: true      # stop the VLM once it only repeats itself, or counts
  drop_repeats: true    # make it a list in which nothing is named twice
  goal_prompt: "Your goal: {goal}. Name every object shown, and those that matter for the goal first."   # for goal_aware
dqa:                    # its prompts, lengths and threshold go with the models: see configs/models.yaml
  max_questions: 5      # any more are dropped
  merge: llm            # llm | concat (the description, then the exchange) | qa_only (the exchange alone)
  check: true           # a scene that disagrees with the answers gives way to them
  landmarks: 0          # a scene is cut to this many words that it affirms and the goal has too; 0 keeps it whole
questions:              # in place of the reasoner's
  file: null            # for oracle_questions and oracle_qa (docs/method.md); null derives them from the task
  fixed: ["Do you see a door?", "Do you see stairs?", "What kind of room is this?"]   # for fixed_questions

# The policy and its training

policy:
  name: HuggingFaceTB/SmolLM2-135M-Instruct
  dtype: auto
  batch: 1              # prompts in one forward pass: 1 wastes no padding on a CPU; raise it on a GPU
  checkpointing: false  # recompute activations in the backward pass: less memory, a third more time
  lora_rank: 8
  lora_alpha: 16
  lora_targets: [q_proj, k_proj, v_proj, o_proj, gate_proj, up_proj, down_proj]
  scoring: stems        # sum (equation 5) | stems (actions that begin alike are cut short) | initials (all are) |
                        # relative (what LoRA adds to the sum, for each token; ppo.init=none takes this)
  prompt: "Goal: {goal}\n{history}Scene: {scene}\nAction:"   # it may also have {tally}: how often each thing was done
  history: 2            # past transitions in the prompt
  max_tokens: 384       # a longer prompt loses its oldest history, with a warning. The goal and the scene stay whole
  failed: " (failed)"   # follows a past action that had no effect
  view: ""              # how each view is written in {scene}, from its {name} and {scene}; "" names those of several
  past: "Scene: {scene}\nAction: {action}\n"   # a step of {history}, when `memory` is off
  memory: true          # where it has been and what it has done, in place of those transitions' scenes
  done: 4               # things done that the memory lists
  travel: "go to "      # in the memory, an action that begins so leads to the place that it names,
  minor: ["open ", "close ", "examine "]   # and one that begins so is left out
  back: "return to "    # travel to a place already visited is scored in these words; with "" the memory lists the places
  retry: "retry "       # an action that was tried here, with nothing new done since, is scored after this word
  here: " at "          # `put mug` is scored as `put mug at shelf`, with the kind of place that it last went to

bc:
  epochs: 1             # to go on with a finished run, give more on the command line: bc.epochs=2
  batch: 4              # steps in one update
  lr: 1.0e-3
  schedule: one_cycle   # one_cycle | constant
  max_grad_norm: 1.0
  normalise: true       # cross-entropy over the candidates; false is equation 6 as written
  repeats: 3            # times that the step after a take, put or the like is shown: few steps teach where to go next
  last_repeats: 1       # and an episode's last step, whose action may be too rare ever to be the likeliest
  thinned: 0.25         # the share of steps that are shown with only some of their candidates
  transcripts: false    # steps whose prompts extend one another are read in one pass, and count as one in `batch`
  rounds: 0             # further rounds in which the policy plays and the expert corrects it (DAgger)
  round_games: 48
  round_mistakes: 3     # in one game, before the expert takes over
  round_lr: 3.0e-4
  save_every: 20        # updates between checkpoints

ppo:
  init: bc              # bc (this run's) | none | an adapter's folder or hub id
  updates: 48           # to go on with a finished run, give more on the command line
  episodes: 16          # whole games played for one update
  plays: 4              # of each task among them
  enough: 0             # up to 16 times as many are played, until this many steps can teach, or choices are scored
  max_steps: 16         # a game is cut off here, in training and validation; 0 leaves that to the environment
  temperature: 0.5      # divides the scores, in the rollout and in the update alike
  explore: 0.0          # the share of steps at which each first word of an action is as likely as another
  replays: 0            # steps of won games that are imitated after each update, the least likely most often.
                        # For goals in words that the start has never met, try explore=0.3 replays=32 keep=last
  advantage: state      # against what a step is measured: critic (the paper's, with GAE) | state (the mean of its task's
                        # plays, for the whole episode and from its scene on)
  gamma: 0.9
  epochs: 1             # passes over a rollout
  minibatch: 8          # samples in one gradient step
  lr: 2.0e-4
  anneal: true          # lower it, and kl_weight, in a straight line to zero
  clip: 0.2
  entropy_weight: 0.0
  kl_weight: 0.0        # of the KL from the starting policy
  target_kl: 0.3        # an update stops once it is this far from the policy that played
  max_grad_norm: 0.5
  certain: 0.95         # with no critic, a step whose action was likelier than this is skipped: it has almost no gradient
  validation_games: 32  # played greedily, to see whether new weights beat the start
  validate_every: 16    # updates; 0 judges the weights by their rollouts instead, as the paper does
  keep: best            # best | last. With no validation games, or ppo.init=none, it is the last
  gae_lambda: 0.95      # this and the rest are for advantage=critic
  value_lr: 0.01
  value_weight: 0.5
  value_warmup: 1       # first updates, in which only the critic learns
  value_moves_policy: false   # whether the critic's loss reaches the adapter

eval:
  temperature: 0.0      # 0 takes the best action. At ppo.temperature, the policy samples as it did in training
  allow_mismatch: false # score an adapter under other settings than it was trained with, and record that

# STREAM and QuEST (docs/stream.md). Only the scripts in eqa/ read these.

coder:
  name: pretrained/coder   # it was taught the API. Any other LLM is prompted with it
  dtype: auto
  url: null
  key_env: PRISM_API_KEY
stream:
  tokens: 112
  sure: 0.5             # a taught coder's program is run only if it gives that program this probability
  ground: true          # take each noun in a program for the type that it means: "refrigerator" for `fridge`
  embedder: sentence-transformers/all-MiniLM-L6-v2   # for that, and to find the examples
  # For a prompted coder
  system: "You answer questions about a robot's past by writing one short Python function with this API.\n\n{api}"
  prompt: "{question}"
  repair_prompt: "This attempt failed ({error})\n{program}\nWrite a corrected one."
  examples: 3           # the most similar ones; 12 or more is all of them, in a fixed order
  repairs: 1            # further attempts after an error, no answer, or a program that ignores a named object
  reuse: true           # ask about `thing1` in place of `mug`, so that one program serves every object
sandbox:                # for one program
  seconds: 5.0
  megabytes: 256
  output: 100000        # characters, printed or returned
  looks: 20             # questions to the VLM
quest:
  steps: 120            # an explored trajectory has between a quarter of this and all of it; the paper has 1000
  each: 3               # questions of each type about each trajectory
  one_moment: false     # ask them all at one step, so that the text baselines read each history once
baselines:
  frames: 30            # in the history that `text` and `captions` read
  video_frames: 9
  text_prompt: "You are a household robot, and this is what you saw and did.\n{history}\n\n{question} Answer only with {form}."
  video_prompt: "These are a robot's views in order, and the last is the present. {question} Answer with {form}."
  tokens: 64
eqa:
  wording: question     # question (the templates) | reworded (paraphrases, on which nothing is tuned)
  own_examples: true    # false hides from a prompted coder the example of each question's own type
  sample: 0             # score only a seeded sample of this many questions; 0 is all
