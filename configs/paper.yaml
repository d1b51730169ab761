# --preset paper: the paper's models and its Table 8. It needs an 80 GB GPU, and has never been run.

batch: 32
alfworld: {view: thor, candidates: admissible, train_human: 0.0, expert: stock, skip_idle: false}
r2r: {views: skybox, sides: false, hops: false, held_back: 0}
collect: {games: null, slips: 0.0}
vlm: {name: HuggingFaceM4/idefics2-8b}
reasoner: {name: mistralai/Mistral-7B-Instruct-v0.2}
describe:
  prompt: Give a detailed description of this scene.
  tokens: 128
  stop_loops: false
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
  check: false
  landmarks: 0
  answer_prompt: "{question} Explain what the picture shows, in more than one word."
  answer_tokens: 48
  answers: text
  merge_system: >-
    You get a description of a view, then questions about that view with their answers. Write one short, factual
    description that includes what the answers confirm and drops what they contradict. Add nothing of your own,
    and don't refer to the questions.
  merge_prompt: "Description: {description}\n{qa}"
  merge_examples: []
  merge_tokens: 160
policy:
  name: mistralai/Mistral-7B-Instruct-v0.2
  batch: 2
  lora_rank: 32
  lora_targets: [q_proj, v_proj]
  prompt: "Goal: {goal}\n{history}Scene: {scene}\nAction:"
  past: "Scene: {scene}\nAction: {action}\n"
  view: ""
  failed: ""
  history: 5
  memory: false
  back: ""
  retry: ""
  here: ""
  scoring: sum
  max_tokens: 3072
bc: {epochs: 1, batch: 16, lr: 1.0e-4, schedule: constant, normalise: false, repeats: 1, thinned: 0.0, transcripts: false}
ppo:
  updates: 111
  episodes: 32
  plays: 1
  max_steps: 0
  temperature: 1.0
  advantage: critic
  gamma: 0.99
  epochs: 2
  minibatch: 32
  lr: 5.0e-6
  anneal: false
  clip: 0.1
  entropy_weight: 0.001
  kl_weight: 0.0
  target_kl: 0.02
  value_lr: 1.0e-3
  value_moves_policy: true
  validation_games: 0
  validate_every: 0
coder: {name: google/gemma-7b-it}
stream: {ground: false, examples: 12, repairs: 0, reuse: false, tokens: 256}
quest: {steps: 1000}
