# The keys that few users change.

alfworld:
  expert: orderly       # orderly (ours: it searches in one fixed order) | stock (alfworld's, mended)
  skip_idle: true       # the stock expert doesn't close what it has opened
  thor_build: null      # the Unity executable; null is where ai2thor downloads it
  thor_size: 300        # pixels a side
  thor_timeout: 120.0   # seconds of silence after which Unity is restarted, and its game lost
r2r:
  skyboxes: null        # the folder of Matterport's scans; null is v1/scans in the data
  turn: 45              # degrees; the captions are 45 apart
  fov: 90.0             # degrees across a view; Move Forward goes to a neighbour within it. At 80, some goals are out of reach
  size: 512             # pixels a side
  sides: false          # show the sides that can be walked to, the back among them, in place of the paper's three views
  held_back: 0          # training houses that leave `train`, and make the split `held_back`
  instructions: true    # false is a control: every instruction is "Walk."

vlm:
  tiles: 1              # a side. With more, the VLM also sees the frame in parts, at 1 + tiles^2 times the cost
  key_env: PRISM_API_KEY   # the environment variable that holds the server's key
reasoner:
  key_env: PRISM_API_KEY
served:
  concurrency: 8        # requests in flight
  timeout: 120.0        # seconds for one request
  retries: 3
  thinking: 4096        # further tokens for a model that spends all its own on thoughts

policy:
  checkpointing: false  # recompute activations in the backward pass: less memory, a third more time
  lora_alpha: 16
  lora_targets: [q_proj, k_proj, v_proj, o_proj, gate_proj, up_proj, down_proj]
  scoring: sum          # sum (equation 5) | stems (that sum, with actions that begin alike cut short) | initials (with
                        # all of them cut short) | relative (what LoRA adds to the sum, for each token; ppo.init=none takes this)
  prompt: "Goal: {goal}\n{history}Scene: {scene}\nAction:"   # it may also have {tally}: how often each thing was done
  past: "Scene: {scene}\nAction: {action}\n"   # a step of {history}, when `memory` is off
  view: ""              # how each view is written in {scene}, from its {name} and {scene}; "" names those of several that show anything
  max_tokens: 384       # a longer prompt loses its oldest history, then the end of its scene
  done: 4               # things done that the memory lists
  travel: "go to "      # in the memory, an action that begins so leads to the place that it names,
  minor: ["open ", "close "]   # and one that begins so is left out
  back: ""              # if set, travel to a place already visited is scored in these words, and the memory lists no places

bc:
  schedule: one_cycle   # one_cycle | constant
  normalise: true       # cross-entropy over the candidates; false is equation 6 as written
  repeats: 1            # times that the step after a take, put or the like is shown: few steps teach where to go next
  last_repeats: 1       # and an episode's last step, whose action may be too rare ever to be the likeliest
  transcripts: false    # steps whose prompts extend one another are read in one pass, and count as one in `batch`
  max_grad_norm: 1.0
  round_games: 30
  round_mistakes: 3     # in one game, before the expert takes over
  round_lr: 1.0e-3
  save_every: 20        # updates between checkpoints

ppo:
  max_steps: 0          # a game is cut off here, in training and validation; 0 leaves that to the environment
  temperature: 1.0      # divides the scores, in the rollout and in the update alike
  warmup: 2             # updates over which the learning rate rises
  anneal: false         # lower it in a straight line to zero
  target_kl: 0.1        # an update stops once it is this far from the policy that played
  max_grad_norm: 0.5
  certain: 0.95         # with no critic, a step whose action was likelier than this is skipped: it has almost no gradient
  keep: best            # best | last. With no validation games it is the last; validate_every=0 judges by the rollouts
  # For advantage=critic
  gae_lambda: 0.95
  value_lr: 0.01
  value_weight: 0.5
  value_warmup: 1       # first updates, in which only the critic learns
  value_moves_policy: false   # whether the critic's loss reaches the adapter

eval:
  allow_mismatch: false # score an adapter under other settings than it was trained with, and record that
