# Other defaults for one environment. They are laid over the rest, and under the preset.

alfworld:
  policy: {scoring: stems, back: "return to "}
  bc: {repeats: 3}
  ppo: {max_steps: 20}
r2r:
  collect: {games: 12}
  policy: {history: 0, done: 3, prompt: "Goal: {goal}\nScene: {scene}\n{history}In all: {tally}\nAction:"}
  bc: {lr: 5.0e-4, last_repeats: 3}
  dqa:
    ask_system: Ask about the first and the last landmark in the instruction.
    ask_prompt: "(Seen: {description})\nInstruction: \"{goal}\". Ask about its landmarks."
    ask_examples:
      - description: Door, wall
        goal: Turn left and walk to the bathtub, then walk to the mirror. Stop there.
        reply: Do you see a bathtub? Do you see a mirror?
      - description: A hall with a rug and a chair
        goal: Walk to the bookcase. Stop there.
        reply: Do you see a bookcase?
      - description: Plant, window
        goal: Go past the table and through the kitchen, and wait by the oven.
        reply: Do you see a table? Do you see an oven?
eqa:                    # STREAM's scripts
  alfworld: {view: sketch}
