# What was tuned for a model, under its name. It follows that model, and reaches no other. A model in a folder keeps
# its entry there, as tuned.yaml. Each key under `vlm` and `reasoner` is one of `dqa`, and can be set as dqa.KEY=VALUE.

any:                    # for a model with no entry, and for what an entry leaves out
  vlm:
    answers: odds       # text (the VLM's reply) | odds (yes or no is read from its log-probs, where it gives any)
    answer_prompt: "{question} Answer yes or no."
    answer_tokens: 12
    threshold: 0.0      # with odds, it is yes if the log-prob of yes exceeds that of no by more than this
    doubt_prompt: ""    # a question about the whole image, whose odds tell how much too readily the VLM says yes,
    doubt: 0.0          # and the share of them that is taken off each question's
    where_prompt: ""    # asked after such a yes, if your VLM can tell: "Where is the {thing}?". It may have {question}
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
    answer_prompt: "Seen: {description}. {question} Answer yes or no."
    doubt_prompt: Is this a drawing? Answer yes or no.   # it sees more in a drawing than is there
    doubt: 0.25
    threshold: 0.35

HuggingFaceTB/SmolVLM-256M-Instruct:
  revision: d039ab0d4b9311b617e8ffec1d06c8464364aeb3
  vlm:
    answers: text
    answer_prompt: "{question}"
    answer_tokens: 1    # yes or no: what it adds after that only repeats the question

HuggingFaceTB/SmolLM2-135M-Instruct: {revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac}
HuggingFaceTB/SmolLM2-360M-Instruct: {revision: a10cc1512eabd3dde888204e902eca88bddb4951}
HuggingFaceTB/SmolLM2-1.7B-Instruct: {revision: 31b70e2e869a7173562077fd711b654946d38674}
