# STREAM and QuEST (docs/stream.md).

coder:                  # the LLM that writes the programs
  name: HuggingFaceTB/SmolLM2-1.7B-Instruct
  dtype: auto
  url: null
  key_env: PRISM_API_KEY
stream:
  system: "You answer questions about a robot's past by writing one short Python function with this API.\n\n{api}"
  prompt: "{question}"
  repair_prompt: "This attempt failed ({error})\n{program}\nWrite a corrected one."
  tokens: 112
  examples: 3           # the most similar ones; 12 or more is all of them, in a fixed order
  embedder: sentence-transformers/all-MiniLM-L6-v2
  repairs: 1            # further attempts after an error, no answer, or a program that ignores a named object
  reuse: true           # ask about `thing1` in place of `mug`, so that one program serves every object
sandbox:                # for one program
  seconds: 5.0
  megabytes: 256
  output: 100000        # characters, printed or returned
  looks: 20             # questions to the VLM
quest:
  steps: 120            # an explored trajectory has between a quarter of this and all of it; the paper has 1000
  each: 3               # questions of each type about each trajectory
baselines:
  frames: 30            # in the history that `text` and `captions` read
  video_frames: 9
  text_prompt: "You are a household robot, and this is what you saw and did.\n{history}\n\n{question} Answer only with {form}."
  video_prompt: "These are a robot's views in order, and the last is the present. {question} Answer with {form}."
  tokens: 64
eqa:
  wording: question     # question (the templates) | practice (paraphrases to tune on) | reworded (others, to test on)
  own_examples: true    # false hides the example of each question's own type
  sample: 0             # score only a seeded sample of this many questions; 0 is all
