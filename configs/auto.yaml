# What vlm.name=auto and reasoner.name=auto stand for, and the settings that go with them. Yours are laid over these.

pictures:               # ALFWorld's picture view
  vlm: {name: HuggingFaceTB/SmolVLM-500M-Instruct}
  reasoner: {name: pretrained/reasoner}
  describe: {tokens: 64}
  dqa:
    answers: odds
    answer_prompt: "{question} Answer yes or no."
    threshold: 2.5      # chosen for this VLM, on training frames
    where_prompt: Where is the {thing}? Answer briefly.
    answer_tokens: 12

elsewhere:              # and for a model with a url, and a reasoner that is given texts of your own
  vlm: {name: HuggingFaceTB/SmolVLM-256M-Instruct}
  reasoner: {name: HuggingFaceTB/SmolLM2-360M-Instruct}

taught:                 # pretrained/reasoner was taught with these texts. Any other reasoner gets those of prompts.yaml
  dqa:
    ask_system: Ask.
    ask_prompt: "Seen: {description}\nGoal: {goal}"
    ask_examples: []
    ask_tokens: 32
    merge_system: Merge.
    merge_prompt: "Seen: {description}\n{qa}"
    merge_examples: []
    merge_tokens: 112
