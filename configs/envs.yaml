# Other defaults for one environment. They are laid over the rest, and under the preset.

alfworld:
  policy: {scoring: stems, back: "return to "}
  bc: {epochs: 2, repeats: 3}
  ppo:                  # from a BC start, which samples far worse than it plays greedily
    updates: 48
    max_steps: 16
    temperature: 0.5
    gamma: 0.9
    minibatch: 8
    anneal: true
    entropy_weight: 0.0
    target_kl: 0.3
    validate_every: 16
r2r:
  r2r: {sides: true, held_back: 10}
  collect: {games: 12}
  policy:               # one growing transcript
    memory: false
    history: 30
    max_tokens: 1024
    prompt: "Goal: {goal}\n{history}{scene}"
    past: "{scene} {action}\n"
    view: "{name} {scene}"
    scoring: initials
  bc: {transcripts: true, batch: 2}
  dqa:
    landmarks: 2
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
