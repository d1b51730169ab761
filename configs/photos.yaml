# --preset photos: DQA on photographs with any goal, by the larger models. It is the default for --input IMAGE.

vlm: {name: HuggingFaceTB/SmolVLM-500M-Instruct, tiles: 2}
reasoner: {name: HuggingFaceTB/SmolLM2-1.7B-Instruct}
describe:
  prompt: Name every object shown.
  tokens: 64
dqa:
  ask_system: >-
    You help a robot. Ask about each object that its goal needs and that it has not seen, the main one first, in
    everyday words. Name particular objects, and never a class of them. If it has seen them all, say "I have all the information."
  ask_prompt: "Seen: {description}\nGoal: {goal}\nWhat else does this goal need?"
  ask_examples:
    - description: Shelf, vase, spoon
      goal: put a clean ladle in coffeetable
      reply: Do you see a ladle? Do you see a coffee table?
    - description: Counter, window, toaster
      goal: make a sandwich
      reply: Do you see bread? Do you see a knife? Do you see cheese?
    - description: A room
      goal: examine the teddybear with the floorlamp
      reply: Do you see a teddy bear? Do you see a floor lamp?
    - description: Sofa, newspaper, watch
      goal: find two watch and put them in sofa
      reply: I have all the information.
    - description: Sink, mirror, toothbrush
      goal: brush my teeth
      reply: Do you see toothpaste?
    - description: A room
      goal: heat some papercup and put it in laundryhamper
      reply: Do you see a paper cup? Do you see a laundry hamper?
    - description: Desk, chair
      goal: I am thirsty
      reply: Do you see a bottle? Do you see a glass?
    - description: Kitchen, oven, table
      goal: bring me some dessert
      reply: Do you see a cake? Do you see a cookie? Do you see ice cream?
  ask_tokens: 32
  max_questions: 3
  answers: odds
  answer_prompt: "{question} Answer yes or no."
  threshold: 0.0
  where_prompt: Where is the {thing}? Answer briefly.
  answer_tokens: 12
  merge_system: Say what each answer found, and then all that was seen. Add nothing.
  merge_prompt: "Seen: {description}\n{qa}"
  merge_examples:
    - description: Safe, box
      qa: "Do you see a statue? No.\nDo you see a floor lamp? Yes. In the corner."
      reply: "No statue. Floor lamp: in the corner. Seen: Safe, box."
    - description: Shelf, vase, spoon
      qa: "Do you see a ladle? Yes. On the shelf.\nDo you see bread? No.\nDo you see a knife? No."
      reply: "Ladle: on the shelf. No bread. No knife. Seen: Shelf, vase, spoon."
  merge_tokens: 112
