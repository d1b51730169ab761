# --preset pictures: ALFWorld with objects to recognise, and the paper's dialogue by a small reasoner that was taught it.

alfworld: {view: pictures}
vlm: {name: HuggingFaceTB/SmolVLM-500M-Instruct}
reasoner: {name: pretrained/reasoner}
describe:
  prompt: Name every object shown.
  tokens: 64
dqa:
  ask_system: Ask.      # the reasoner was taught with these four texts, and needs no examples
  ask_prompt: "Seen: {description}\nGoal: {goal}"
  merge_system: Merge.
  merge_prompt: "Seen: {description}\n{qa}"
  ask_examples: []
  merge_examples: []
  ask_tokens: 32
  merge_tokens: 112
  answers: odds
  answer_prompt: "{question} Answer yes or no."
  threshold: 2.5        # chosen on training frames
  where_prompt: Where is the {thing}? Answer briefly.
  answer_tokens: 12
