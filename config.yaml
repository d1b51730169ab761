# Every setting and prompt. Override any with key=value (bc.lr=1e-4) or a file (--config FILE).
# The top level is the `quick` preset; the others, at the end, are laid over it.

env: alfworld           # or FILE.py:Class; set by --env
seed: 0                 # training and the random agent
data_seed: 0            # which games are played, and the expert's choices
device: auto            # auto | cuda | mps | cpu
batch: 16               # prompts that a frozen model answers at once, and games played at once
cache: auto             # a folder for frozen-model outputs, shared by all runs: auto is ~/.cache/prism, null keeps none
perception: dqa         # dqa | raw (the description alone) | blind (nothing) | oracle (the simulator's text)

alfworld:
  games: auto           # official | generated | auto (official if $ALFWORLD_DATA holds them)
  candidates: open      # open (gives nothing away) | admissible (the engine's list)
  max_steps: 50
  skip_idle: true       # the expert doesn't close what it has opened
env_args: {}            # keyword arguments of your own environment class

collect:
  games: 18             # played by the expert, spread over task types; null plays them all

vlm:
  name: HuggingFaceTB/SmolVLM-256M-Instruct   # a Hugging Face id or a folder; with `url`, the server's name for it
  dtype: auto           # auto (the fastest here) | float32 | bfloat16
  url: null             # an OpenAI-compatible server, such as http://localhost:8000/v1
  key_env: PRISM_API_KEY   # the environment variable that holds the server's key
reasoner:
  name: HuggingFaceTB/SmolLM2-360M-Instruct
  dtype: auto
  url: null
  key_env: PRISM_API_KEY
served:
  concurrency: 8        # requests in flight
  timeout: 120.0        # seconds for one request
  retries: 3

describe:
  prompt: Name every object shown.
  tokens: 32

dqa:
  ask_system: Ask about the objects that the goal names, unless they are already seen.
  ask_prompt: "Already seen: {description}\nGoal: {goal}\nAsk about the goal."
  ask_examples:         # earlier turns of the chat: the prompt's slots, and the reply
    - description: Kettle, spoon, vase.
      goal: put a clean ladle in drawer
      reply: Do you see a ladle? Do you see a drawer?
    - description: Shelf, candle, towel.
      goal: put some candle on shelf
      reply: I have all the information.
    - description: The image shows a red square and a chair.
      goal: examine the statue with the floorlamp
      reply: Do you see a statue? Do you see a floorlamp?
    - description: Sofa, newspaper, pillow.
      goal: find two watch and put them in sofa
      reply: Do you see a watch?
    - description: Fork, pan.
      goal: heat some egg and put it in garbagecan
      reply: Do you see an egg? Do you see a garbagecan?
  ask_tokens: 32
  max_questions: 3
  answer_prompt: "{question}"
  answer_tokens: 12
  merge_system: Merge the description and the answers into one short scene.
  merge_prompt: "Description: {description}\n{qa}"
  merge_examples:       # asked for fluent prose, the 360M model turns about a third of the answers round
    - description: Kettle, spoon, vase.
      qa: "Do you see a ladle? Yes.\nDo you see a drawer? No, there is no drawer in the image."
      reply: "Ladle: yes. Drawer: no. Also kettle, spoon, vase."
    - description: The image shows a sofa with a newspaper on it. The sofa is
      qa: Do you see a watch? No.
      reply: "Watch: no. Also sofa, newspaper."
    - description: Cloth, soapbar, cloth.
      qa: "Do you see a soapbar? Yes, there is a soapbar.\nDo you see an ottoman? Yes\nDo you see a box? No."
      reply: "Soapbar: yes. Ottoman: yes. Box: no. Also cloth."
    - description: 1. Safe, Box, Box, Box
      qa: "Do you see a statue? No, I do not see a statue.\nDo you see a floorlamp? Yes, there is a floorlamp."
      reply: "Statue: no. Floorlamp: yes. Also safe, box."
  merge_tokens: 24

policy:
  name: HuggingFaceTB/SmolLM2-135M-Instruct
  dtype: auto
  batch: 1              # prompts in one forward pass: 1 wastes no padding on a CPU; raise it on a GPU
  lora_rank: 32
  lora_alpha: 16
  lora_targets: [q_proj, v_proj]
  prompt: "Goal: {goal}\n{history}Scene: {scene}\nAction:"
  history: 5            # past transitions in the prompt
  memory: true          # where it has been and what it has done, in place of those transitions' scenes
  max_tokens: 384       # a longer prompt loses its oldest history, then the end of its scene

bc:
  epochs: 2
  batch: 4              # steps in one update
  lr: 2.0e-3
  schedule: one_cycle   # one_cycle | constant
  normalise: true       # cross-entropy over the candidates; false is equation 6 as written
  max_grad_norm: 1.0
  save_every: 20        # updates between checkpoints

ppo:
  init: bc              # bc (this run's) | none | an adapter folder
  updates: 2
  episodes: 2           # whole games played for one update
  epochs: 2
  minibatch: 32
  lr: 5.0e-5
  value_lr: 1.0e-3
  value_warmup: 1       # updates during which the value loss moves only the value head
  clip: 0.1
  gamma: 0.99
  gae_lambda: 0.95
  entropy_weight: 0.001
  value_weight: 0.5
  max_grad_norm: 0.5
  target_kl: 0.02       # an update stops early past this

eval:
  allow_mismatch: false # score an adapter under other settings than it was trained with, and record that

presets:
  quick: {}
  paper:                # the paper's models and its Table 8; needs an 80 GB GPU, and has never been run
    batch: 32
    alfworld: {candidates: admissible, skip_idle: false}
    collect: {games: null}
    vlm: {name: HuggingFaceM4/idefics2-8b}
    reasoner: {name: mistralai/Mistral-7B-Instruct-v0.2}
    describe: {prompt: Give a detailed description of this scene., tokens: 128}
    dqa:
      ask_system: >-
        You guide a robot that is given a goal and a description of its view. Ask about whatever the goal needs and
        the description leaves out, and only about this view. Begin every question with "Do you see". Reply with one
        JSON object whose keys are question1, question2 and so on. If nothing is missing, reply only
        "I have all the information."
      ask_prompt: "Description: {description}\nGoal: {goal}"
      ask_examples: []
      ask_tokens: 128
      max_questions: 8
      answer_prompt: "{question} Explain what the picture shows, in more than one word."
      answer_tokens: 48
      merge_system: >-
        You get a description of a view, then questions about that view with their answers. Write one short, factual
        description that includes what the answers confirm and drops what they contradict. Add nothing of your own,
        and don't refer to the questions.
      merge_examples: []
      merge_tokens: 160
    policy: {name: mistralai/Mistral-7B-Instruct-v0.2, batch: 2, memory: false, max_tokens: 1536}
    bc: {epochs: 1, batch: 16, lr: 1.0e-4, schedule: constant, normalise: false}
    ppo: {updates: 111, episodes: 32, lr: 5.0e-6}
