# For --env r2r.

vlm: {name: HuggingFaceTB/SmolVLM-256M-Instruct}
reasoner: {name: HuggingFaceTB/SmolLM2-360M-Instruct}
describe: {tokens: 48}
collect: {games: 12}
policy:               # one growing transcript
  memory: false
  history: 30
  max_tokens: 1024
  prompt: "Goal: {goal}\n{history}{scene}"
  past: "{scene} {action}\n"
  view: "{name} {scene}"
  scoring: initials
  back: ""
bc: {epochs: 1, batch: 2, repeats: 1, transcripts: true}
ppo:
  updates: 24
  max_steps: 0
  temperature: 1.0
  gamma: 0.95
  minibatch: 16
  anneal: false
  entropy_weight: 0.01
  target_kl: 0.1
  validate_every: 8
dqa:
  landmarks: 2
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
