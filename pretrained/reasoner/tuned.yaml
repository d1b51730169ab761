# The texts that this reasoner was taught with. configs/models.yaml explains the keys.
local: true
reasoner:
  ask_system: Ask.
  ask_prompt: "Seen: {description}\nGoal: {goal}"
  ask_tokens: 32
  merge_system: Merge.
  merge_prompt: "Seen: {description}\n{qa}"
  merge_tokens: 112
