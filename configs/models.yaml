# What was tuned for a model, under its name. It follows that model, and reaches no other. A model in a folder keeps
# its entry there, as tuned.yaml. Each key under `vlm` and `reasoner` is one of `dqa`, and can be set as dqa.KEY=VALUE.

any:                    # for a model with no entry, and for what an entry leaves out
  vlm:
    answers: odds       # text (the VLM's reply) | odds (yes or no is read from its log-probs, where it gives any)
    answer_prompt: "{question} Answer yes or no."
    answer_tokens: 12
    threshold: 0.0      # with odds, it is yes if the log-prob of yes exceeds that of no by more than this
    where_prompt: Where is the {thing}? Answer briefly.   # with odds, asked after a yes. It may also have {question}
  reasoner:
    ask_system: >-
      Ask about each thing that the goal needs and the description lacks. Begin every question with "Do you see".
      If nothing is missing, say "I have all the information."
    ask_prompt: "Description: {description}\nGoal: {goal}"   # it may also have {budget}, which is dqa.max_questions
    ask_examples: []    # earlier turns of the chat: the prompt's slots, and the `reply`
    ask_tokens: 96
    merge_system: Rewrite the description as one short scene that agrees with the answers. Invent nothing.
    merge_prompt: "Description: {description}\n{qa}"
    merge_examples: []
    merge_tokens: 128

HuggingFaceTB/SmolVLM-500M-Instruct:
  revision: 753c1752602b5e739af7a7fa6947a635051897a3
  local: true           # this holds only in our own process: a server reads pictures in its own way
  vlm:
    threshold: 2.5      # chosen on training frames of the picture view

HuggingFaceTB/SmolVLM-256M-Instruct:
  revision: d039ab0d4b9311b617e8ffec1d06c8464364aeb3
  vlm:
    answers: text
    answer_prompt: "{question}"
    answer_tokens: 1    # yes or no: what it adds after that only repeats the question
    where_prompt: ""

HuggingFaceTB/SmolLM2-135M-Instruct:
  revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac

HuggingFaceTB/SmolLM2-360M-Instruct:
  revision: a10cc1512eabd3dde888204e902eca88bddb4951
  reasoner:
    ask_system: Ask one question, about the first noun in the goal.   # allowed more, the 360M model often skips that one
    ask_prompt: "(Seen: {description})\nGoal: {goal}\nAsk about its first noun."
    ask_examples:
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

HuggingFaceTB/SmolLM2-1.7B-Instruct:
  revision: 31b70e2e869a7173562077fd711b654946d38674
  reasoner:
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
