# The texts that this reasoner was taught with. configs/models.yaml explains the keys.
local: true
reasoner:
  ask_system: Ask.
  ask_prompt: "{goal}"  # with no description: what that names is asked about too, since it may be invented
  ask_tokens: 56
  merge_system: Merge.
  merge_prompt: "Seen: {description}\n{qa}"
  merge_tokens: 96
