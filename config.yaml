# Every setting and prompt. Override any with key=value (bc.lr=1e-4) or a file (--config FILE).
# The top level is the `quick` preset; the others, at the end, are laid over it.

env: alfworld           # or r2r, or FILE.py:Class; set by --env
seed: 0                 # training and the random agent
data_seed: 0            # which games are played, and the expert's choices
device: auto            # auto | cuda | mps | cpu
batch: 16               # prompts that a frozen model answers at once, and games played at once
cache: auto             # a folder for frozen-model outputs, shared by all runs: auto is ~/.cache/prism, null keeps none
perception: dqa         # dqa | raw (the description alone) | blind (nothing) | oracle (the simulator's text), and the
                        # ablations of docs/paper.md: goal_aware | oracle_questions | oracle_qa | fixed_questions | pixels

alfworld:
  games: auto           # official | generated | auto (official if $ALFWORLD_DATA holds them)
  view: sketch          # sketch | thor (needs the `thor` extra, the Unity build and a display)
  candidates: open      # open (gives nothing away) | admissible (the engine's list)
  max_steps: 50
  expert: orderly       # orderly (ours: it searches in one fixed order) | stock (alfworld's, mended)
  skip_idle: true       # the stock expert doesn't close what it has opened
  thor_build: null      # the Unity executable; null is where ai2thor downloads it
  thor_size: 300        # pixels a side
  thor_timeout: 120.0   # seconds of silence after which Unity is restarted, and its game lost
r2r:
  data: null            # a folder (docs/r2r.md) | generated | null ($R2R_DATA if it is set, else generated)
  skyboxes: null        # the folder of Matterport's scans; null is v1/scans in the data
  views: auto           # skybox | captions (NavGPT's, so DQA is off) | auto (skybox if the scans are there)
  turn: 45              # degrees; the captions are 45 apart
  fov: 90.0             # degrees across a view; Move Forward goes to a neighbour within it. At 80, some goals are out of reach
  size: 512             # pixels a side
  max_steps: 30
env_args: {}            # keyword arguments of your own environment class

collect:
  games: 18             # played by the expert, spread over task types; null plays them all

vlm:
  name: HuggingFaceTB/SmolVLM-256M-Instruct   # a Hugging Face id or a folder; with `url`, the server's name for it
  dtype: auto           # auto (the fastest here) | float32 | bfloat16 | 4bit (needs the `4bit` extra)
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
  tokens: 48
  drop_repeats: true    # make it a list in which nothing is named twice
  goal_prompt: "Your goal: {goal}. Name every object shown, and those that matter for the goal first."   # for goal_aware

questions:              # in place of the reasoner's
  file: null            # for oracle_questions and oracle_qa (docs/paper.md); null derives them from the task
  fixed:                # for fixed_questions
    - Do you see a door?
    - Do you see stairs?
    - What kind of room is this?

dqa:
  ask_system: Ask one question, about the first noun in the goal.   # allowed more, the 360M model often skips that one
  ask_prompt: "(Seen: {description})\nGoal: {goal}\nAsk about its first noun."
  ask_examples:         # earlier turns of the chat: the prompt's slots, and the reply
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
  max_questions: 3      # any more are dropped; ask_prompt can state it as {budget}
  answer_prompt: "{question}"
  answer_tokens: 1      # yes or no: what SmolVLM-256M adds after that only repeats the question
  merge: llm            # llm | concat (the description, then the exchange) | qa_only (the exchange alone)
  merge_system: Repeat each answer, then all that was seen.
  merge_prompt: "(Seen: {description})\n{qa}"
  merge_examples:       # asked for fluent prose, the 360M model turns about a third of the answers round
    - description: Safe, Box
      qa: "Do you see a statue? No\nDo you see a floorlamp? Yes"
      reply: "Statue: no. Floorlamp: yes. Seen: safe, box."
    - description: Shelf, kettle, spoon, vase
      qa: Do you see a ladle? Yes
      reply: "Ladle: yes. Seen: shelf, kettle, spoon, vase."
    - description: The image shows a sofa and a newspaper
      qa: Do you see a watch? No
      reply: "Watch: no. Seen: sofa, newspaper."
    - description: ""
      qa: Do you see a cd? Yes
      reply: "Cd: yes. Seen: nothing."
    - description: Room
      qa: Do you see a soapbottle? No
      reply: "Soapbottle: no. Seen: room."
    - description: 1, 2, 3, html, A, B, C
      qa: Do you see an egg? No
      reply: "Egg: no. Seen: nothing."
    - description: Dresser, key chain, tissuebox, pen
      qa: Do you see a tissuebox? Yes
      reply: "Tissuebox: yes. Seen: dresser, key chain, tissuebox, pen."
  merge_tokens: 44

policy:
  name: HuggingFaceTB/SmolLM2-135M-Instruct
  dtype: auto
  batch: 1              # prompts in one forward pass: 1 wastes no padding on a CPU; raise it on a GPU
  checkpointing: false  # recompute activations in the backward pass: less memory, a third more time
  lora_rank: 8
  lora_alpha: 16
  lora_targets: [q_proj, k_proj, v_proj, o_proj, gate_proj, up_proj, down_proj]
  prompt: "Goal: {goal}\n{history}Scene: {scene}\nAction:"   # it may also have {tally}: how often each thing was done
  history: 2            # past transitions in the prompt
  memory: true          # where it has been and what it has done, in place of those transitions' scenes
  done: 4               # things done that the memory lists
  max_tokens: 384       # a longer prompt loses its oldest history, then the end of its scene

bc:
  epochs: 1
  batch: 4              # steps in one update
  lr: 1.5e-3
  schedule: one_cycle   # one_cycle | constant
  normalise: true       # cross-entropy over the candidates; false is equation 6 as written
  repeats: 1            # times that the step after a take, put or the like is shown: few steps teach where to go next
  last_repeats: 1       # and an episode's last step: in R2R, Stop is so rare that it would seldom be the likeliest action
  max_grad_norm: 1.0
  rounds: 0             # further rounds in which the policy plays and the expert corrects it (DAgger)
  round_games: 30
  round_mistakes: 3     # in one game, before the expert takes over
  round_lr: 1.0e-3
  save_every: 20        # updates between checkpoints

ppo:
  init: bc              # bc (this run's) | none | an adapter folder
  updates: 2
  episodes: 2           # whole games played for one update
  epochs: 2
  minibatch: 32
  lr: 5.0e-5
  anneal: false         # lower it in a straight line to zero
  value_lr: 1.0e-3
  value_warmup: 1       # updates during which the value loss moves only the value head
  clip: 0.1
  subgoal_reward: 0.0   # added to the reward for taking, treating or delivering the right object
  failure_cost: 0.0     # taken from the reward of an action that did nothing
  repeat_cost: 0.0      # and of one that was already taken, with no new subgoal met since
  centre: true          # take the rollout's mean off the advantages
  min_advantage: 0.0    # the update skips a step whose advantage is nearer to zero than this
  gamma: 0.99
  gae_lambda: 0.95
  entropy_weight: 0.001
  value_weight: 0.5
  max_grad_norm: 0.5
  target_kl: 0.02       # an update stops early past this
  keep: best            # best (the weights whose rollout won most) | last. With few episodes, the best is mostly luck

eval:
  allow_mismatch: false # score an adapter under other settings than it was trained with, and record that

# STREAM and QuEST (docs/stream.md)
coder:                  # the LLM that writes the programs
  name: HuggingFaceTB/SmolLM2-1.7B-Instruct
  dtype: auto
  url: null
  key_env: PRISM_API_KEY
stream:
  system: "You answer questions about a robot's past by writing one short Python function with this API.\n\n{api}"
  prompt: "{question}"
  repair_prompt: "This attempt failed ({error})\n{program}\nWrite a corrected one."
  tokens: 112
  examples: 3           # the most similar ones; 12 or more is all of them, in a fixed order
  embedder: sentence-transformers/all-MiniLM-L6-v2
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
baselines:
  frames: 30            # in the history that `text` and `captions` read
  video_frames: 9
  text_prompt: "You are a household robot, and this is what you saw and did.\n{history}\n\n{question} Answer only with {form}."
  video_prompt: "These are a robot's views in order, and the last is the present. {question} Answer with {form}."
  tokens: 64
eqa:
  wording: question     # question (the templates) | practice (paraphrases to tune on) | reworded (others, to test on)
  own_examples: true    # false hides the example of each question's own type
  sample: 0             # score only a seeded sample of this many questions; 0 is all

envs:                   # laid over the above for one environment, and under the preset
  alfworld:
    bc: {repeats: 3}
  r2r:
    collect: {games: 12}
    policy: {history: 0, done: 3, prompt: "Goal: {goal}\nScene: {scene}\n{history}In all: {tally}\nAction:"}
    bc: {lr: 5.0e-4, last_repeats: 3}
    dqa:
      ask_system: Ask about the first and the last landmark in the instruction.
      ask_prompt: "(Seen: {description})\nInstruction: \"{goal}\". Ask about its landmarks."
      ask_examples:
        - description: Door, wall
          goal: Turn left and walk to the bathtub, then walk to the mirror. Stop there.
          reply: Do you see a bathtub? Do you see a mirror?
        - description: A hall with a rug and a chair
          goal: Walk to the bookcase. Stop there.
          reply: Do you see a bookcase?
        - description: Plant, window
          goal: Go past the table and through the kitchen, and wait by the oven.
          reply: Do you see a table? Do you see an oven?

presets:
  quick: {}
  paper:                # the paper's models and its Table 8; needs an 80 GB GPU, and has never been run
    batch: 32
    alfworld: {view: thor, candidates: admissible, expert: stock, skip_idle: false}
    collect: {games: null}
    vlm: {name: HuggingFaceM4/idefics2-8b}
    reasoner: {name: mistralai/Mistral-7B-Instruct-v0.2}
    describe:
      prompt: Give a detailed description of this scene.
      tokens: 128
      drop_repeats: false
      goal_prompt: "A robot has this goal: {goal}. Say what matters for that goal, and then describe the scene."
    dqa:
      ask_system: >-
        You guide a robot that is given a goal and a description of its view. Ask about whatever the goal needs and
        the description leaves out, and only about this view. Begin every question with "Do you see". Reply with one
        JSON object whose keys are question1, question2 and so on. If nothing is missing, reply only
        "I have all the information."
      ask_prompt: "Description: {description}\nGoal: {goal}\nAsk {budget} questions at most."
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
    policy:
      name: mistralai/Mistral-7B-Instruct-v0.2
      batch: 2
      lora_rank: 32
      lora_targets: [q_proj, v_proj]
      history: 5
      memory: false
      max_tokens: 1536
    bc: {epochs: 1, batch: 16, lr: 1.0e-4, schedule: constant, normalise: false, repeats: 1, last_repeats: 1, rounds: 0}
    ppo: {updates: 111, episodes: 32, lr: 5.0e-6}
    coder: {name: google/gemma-7b-it}
    stream: {examples: 12, repairs: 0, reuse: false, tokens: 256}
    quest: {steps: 1000}
    envs:
      eqa:
        vlm: {name: llava-hf/llava-v1.6-mistral-7b-hf}
      r2r:
        r2r: {views: skybox}
        policy: {max_tokens: 3072, prompt: "Goal: {goal}\n{history}Scene: {scene}\nAction:"}
