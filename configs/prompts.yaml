# What the VLM and the reasoner are asked, and their worked examples. The picture view changes some: see auto.yaml.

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
  landmarks: 0          # a view with no image to ask keeps this many words of its description that the goal has too; 0 keeps all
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
  answers: text         # text (the VLM's reply) | odds (yes or no is read from its log-probs, where it gives any)
  threshold: 0.0        # with odds, it is yes if the log-prob of yes exceeds that of no by more than this
  where_prompt: ""      # with odds, asked after a yes. It may have {question}, and {thing}, which that is about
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
