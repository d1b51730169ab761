# What a PRISM user sets. Override any key with key=value (bc.lr=1e-4) or a file (--config FILE).
# The other keys are set in the same way, and are in configs/: prompts.yaml, advanced.yaml and stream.yaml.

env: alfworld           # or r2r, or FILE.py:Class; set by --env
env_args: {}            # keyword arguments of your own environment class
seed: 0                 # training and the random agent
data_seed: 0            # which games are played, and the expert's choices
device: auto            # auto | cuda | mps | cpu
batch: 16               # prompts that a frozen model answers at once, and games played at once
cache: auto             # a folder for frozen-model outputs, shared by all runs: auto is ~/.cache/prism, null keeps none
tensorboard: false      # also log training to <run>/tensorboard (needs the `tensorboard` extra)
perception: dqa         # dqa | raw (the description alone) | blind (nothing) | oracle (the simulator's text), and the
                        # ablations of docs/paper.md: goal_aware | oracle_questions | oracle_qa | fixed_questions | pixels

alfworld:
  games: auto           # official | generated | auto (official if $ALFWORLD_DATA holds them)
  view: pictures        # pictures (to be recognised) | sketch (labelled icons) | thor (needs the `thor` extra, the Unity build and a display)
  candidates: open      # open (gives nothing away) | admissible (the engine's list)
  max_steps: 50
r2r:
  data: null            # a folder (docs/r2r.md) | generated | null ($R2R_DATA if it is set, else generated)
  views: auto           # skybox | captions (NavGPT's, so DQA is off) | auto (skybox if the scans are there)
  max_steps: 30

vlm:
  name: auto            # SmolVLM (configs/auto.yaml) | a Hugging Face id or a folder | with `url`, the server's name for it
  dtype: auto           # auto (the fastest here) | float32 | bfloat16 | 4bit (needs the `4bit` extra)
  url: null             # an OpenAI-compatible server, such as http://localhost:8000/v1
reasoner:
  name: auto            # on the picture view a small model that was taught to ask, and elsewhere SmolLM2-360M
  dtype: auto
  url: null
policy:
  name: HuggingFaceTB/SmolLM2-135M-Instruct
  dtype: auto
  batch: 1              # prompts in one forward pass: 1 wastes no padding on a CPU; raise it on a GPU
  lora_rank: 8
  history: 2            # past transitions in the prompt
  memory: true          # where it has been and what it has done, in place of those transitions' scenes

collect:
  games: 120            # played by the expert, spread over task types; null plays them all

bc:
  epochs: 1             # ALFWorld's is 2, in configs/envs.yaml. Raise it to go on with a finished run
  batch: 4              # steps in one update
  lr: 1.0e-3
  rounds: 0             # further rounds in which the policy plays and the expert corrects it (DAgger)

ppo:                    # ALFWorld has its own values for some of these, in configs/envs.yaml
  init: bc              # bc (this run's) | none | an adapter folder
  updates: 24           # raise it to go on with a finished run
  episodes: 16          # whole games played for one update
  plays: 4              # of each task among them
  advantage: state      # against what a step is measured: critic (the paper's, with GAE), or the mean of its task's
                        # plays, for the whole episode (episode), or for that and from each scene on (state)
  gamma: 0.95
  epochs: 1             # passes over a rollout
  minibatch: 16         # samples in one gradient step
  lr: 2.0e-4
  clip: 0.2
  entropy_weight: 0.01
  kl_weight: 0.0        # of the exact KL from the starting policy
  validation_games: 32  # held back from the training tasks (a quarter at most), and played greedily to choose the weights
  validate_every: 8     # updates

presets:                # --preset NAME lays its file over all this
  quick: null
  photos: configs/photos.yaml
  paper: configs/paper.yaml
