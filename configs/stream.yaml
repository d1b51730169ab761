# STREAM and QuEST (docs/stream.md).

coder:                  # the LLM that is prompted for programs, and that the text baselines ask
  name: HuggingFaceTB/SmolLM2-1.7B-Instruct
  dtype: auto
  url: null
  key_env: PRISM_API_KEY
stream:
  taught: pretrained/coder   # an adapter that needs only the question. null prompts `coder` with the API and examples,
                        # and so does setting any key of `coder`, or of these that follow, down to `reuse`
  system: "You answer questions about a robot's past by writing one short Python function with this API.\n\n{api}"
  prompt: "{question}"
  repair_prompt: "This attempt failed ({error})\n{program}\nWrite a corrected one."
  tokens: 112
  examples: 3           # the most similar ones; 12 or more is all of them, in a fixed order
  repairs: 1            # further attempts after an error, no answer, or a program that ignores a named object
  reuse: true           # ask about `thing1` in place of `mug`, so that one program serves every object
  ground: true          # take each noun in a program for the type that it means: "refrigerator" for `fridge`
  embedder: sentence-transformers/all-MiniLM-L6-v2   # for that, and to find the examples
sandbox:                # for one program
  seconds: 5.0
  megabytes: 256
  output: 100000        # characters, printed or returned
  looks: 20             # questions to the VLM
quest:
  steps: 120            # an explored trajectory has between a quarter of this and all of it; the paper has 1000
  each: 3               # questions of each type about each trajectory
  one_moment: false     # ask them all at one step, so that the text baselines read each history once
baselines:
  frames: 30            # in the history that `text` and `captions` read
  video_frames: 9
  text_prompt: "You are a household robot, and this is what you saw and did.\n{history}\n\n{question} Answer only with {form}."
  video_prompt: "These are a robot's views in order, and the last is the present. {question} Answer with {form}."
  tokens: 64
eqa:
  wording: question     # question (the templates) | practice or reworded (paraphrases, to tune on) | exam (to test on)
  own_examples: true    # false prompts `coder`, and hides the example of each question's own type
  sample: 0             # score only a seeded sample of this many questions; 0 is all
